#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace hotline {

// The most that one sample weighs: a whole address space. Sizes come from the target, and their sums must not
// overflow.
inline constexpr uint64_t kMostSampleBytes = uint64_t{1} << 47;

inline int64_t whole_bytes(double bytes) {
  return std::llround(std::clamp<double>(bytes, 0, kMostSampleBytes));
}

}  // namespace hotline
