#pragma once

#include <absl/container/flat_hash_map.h>

#include "process/memory.h"

namespace hotline::beam {

// Serves many small reads near each other with few system calls. It never refreshes: keep it briefly.
class PageCache final : public Memory {
 public:
  explicit PageCache(const Memory& memory) : memory_(memory) {}
  bool read_into(Address address, std::span<uint8_t> out) const override;

 private:
  const Memory& memory_;
  mutable absl::flat_hash_map<Address, std::optional<std::vector<uint8_t>>> pages_;
};

}  // namespace hotline::beam
