#include "process/memory.h"

#include <algorithm>

namespace hotline {

std::optional<std::vector<uint8_t>> Memory::read_bytes(Address address, size_t size) const {
  if (size > kMaxReadSize) return std::nullopt;
  std::vector<uint8_t> bytes(size);
  if (!read_into(address, bytes)) return std::nullopt;
  return bytes;
}

std::optional<std::string> Memory::read_c_string(Address address, size_t max_size) const {
  constexpr size_t kBlock = 256;  // Divides a page, so no read strays into an unmapped one.
  std::string text;
  while (text.size() < max_size) {
    uint8_t block[kBlock];
    const Address next = address + text.size();
    const std::span<uint8_t> part(block, std::min(kBlock - next % kBlock, max_size - text.size()));
    if (!read_into(next, part)) break;
    const auto end = std::find(part.begin(), part.end(), 0);
    text.append(part.begin(), end);
    if (end != part.end()) return text;
  }
  return std::nullopt;
}

size_t LiveMemory::read_prefix(Address address, std::span<uint8_t> out) const {
  return tid_ == 0 ? 0 : machine_->read_memory(tid_, address, out);
}

bool LiveMemory::read_into(Address address, std::span<uint8_t> out) const {
  return read_prefix(address, out) == out.size();
}

}  // namespace hotline
