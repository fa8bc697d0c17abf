#pragma once

#include "base/clock.h"

namespace hotline {

// For the times of stat() and statx().
template <typename Time>
Nanoseconds to_nanoseconds(const Time& time) {
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace hotline
