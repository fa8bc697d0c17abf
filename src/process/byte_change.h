#pragma once

#include <vector>

#include "base/address.h"

namespace hotline {

// The only write that Hotline makes to a target's memory: one byte, while the grounds for it still hold.
struct ByteChange {
  Address address = 0;
  uint8_t from = 0;
  uint8_t to = 0;
  // What proved the address, and must still read the same.
  Address proof_address = 0;
  std::vector<uint8_t> proof;
};

// Whether it was made.
bool change_byte(uint32_t pid, const ByteChange& change);

}  // namespace hotline
