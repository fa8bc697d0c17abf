#pragma once

#include <algorithm>
#include <cstring>

#include "capture/snapshot.h"
#include "process/memory.h"

namespace hotline {

// The memory that a snapshot holds. Reading is quickest in the order that the pieces were copied.
class SnapshotMemory final : public Memory {
 public:
  explicit SnapshotMemory(std::span<const MemoryPiece> pieces) : pieces_(pieces) {}

  // From `address` to the end of a piece that has at least `size` bytes there; else empty.
  Bytes view(Address address, size_t size) const {
    size_t index = latest_;
    for (size_t tried = 0; tried < pieces_.size(); ++tried) {
      const MemoryPiece& piece = pieces_[index];
      const uint64_t offset = address - piece.start;
      if (offset < piece.bytes.size() && size <= piece.bytes.size() - offset) {
        latest_ = index;
        return piece.bytes.subspan(offset);
      }
      if (++index == pieces_.size()) index = 0;
    }
    return {};
  }

  std::optional<uint64_t> word(Address address) const {
    const Bytes bytes = view(address, 8);
    if (bytes.empty()) return std::nullopt;
    uint64_t value = 0;
    std::memcpy(&value, bytes.data(), 8);
    return value;
  }

  bool read_into(Address address, std::span<uint8_t> out) const override {
    const Bytes bytes = view(address, out.size());
    if (bytes.empty()) return out.empty();
    std::copy_n(bytes.data(), out.size(), out.data());
    return true;
  }

 private:
  std::span<const MemoryPiece> pieces_;
  mutable size_t latest_ = 0;
};

}  // namespace hotline
