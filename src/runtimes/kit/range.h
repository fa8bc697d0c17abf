#pragma once

#include <cstdint>

namespace hotline::kit {

// A stretch of addresses, of any one kind.
struct Range {
  bool contains(uint64_t address) const { return address - start < size; }

  uint64_t start = 0;
  uint64_t size = 0;
};

}  // namespace hotline::kit
