#pragma once

#include "runtimes/hotspot/vm/vm_memory.h"

namespace hotline::hotspot {

// HotSpot's integers of one to five bytes (share/utilities/unsigned5.hpp). Byte i adds
// (byte - excluded) << 6i, and a byte under 192 is the last. Throws BadStructure at the end of its bytes.
class CompressedReader {
 public:
  CompressedReader(Bytes bytes, uint8_t excluded) : rest_(bytes), excluded_(excluded) {}

  bool at_end() const { return rest_.empty(); }

  uint8_t byte() {
    require(!at_end());
    const uint8_t first = rest_.front();
    rest_ = rest_.subspan(1);
    return first;
  }

  uint32_t number() {
    constexpr uint8_t kFirstContinuing = 192;
    uint32_t sum = 0;
    for (int shift = 0; shift <= 24; shift += 6) {
      const uint8_t next = byte();
      sum += static_cast<uint32_t>(next - excluded_) << shift;
      if (next < kFirstContinuing) break;
    }
    return sum;
  }

  int32_t signed_number() {
    const uint32_t zigzag = number();
    return static_cast<int32_t>((zigzag >> 1) ^ -(zigzag & 1));
  }

 private:
  Bytes rest_;
  uint8_t excluded_;
};

}  // namespace hotline::hotspot
