#pragma once

#include <sys/stat.h>

#include "base/clock.h"

namespace hotline {

// For the times of stat() and statx().
template <typename Time>
Nanoseconds to_nanoseconds(const Time& time) {
  return time.tv_sec * kSecond + time.tv_nsec;
}

// Given two looks at one file.
inline bool was_written_between(const struct stat& then, const struct stat& now) {
  return now.st_size != then.st_size || to_nanoseconds(now.st_mtim) != to_nanoseconds(then.st_mtim);
}

}  // namespace hotline
