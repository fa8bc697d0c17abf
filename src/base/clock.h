#pragma once

#include <unistd.h>

#include <cstdint>
#include <ctime>

namespace hotline {

using Nanoseconds = uint64_t;

inline constexpr Nanoseconds kMicrosecond = 1'000;
inline constexpr Nanoseconds kMillisecond = 1'000'000;
inline constexpr Nanoseconds kSecond = 1'000'000'000;

// CLOCK_MONOTONIC is the clock of every live event, perf's and BPF's among them.
inline Nanoseconds clock_now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

// For the times in /proc.
inline Nanoseconds from_clock_ticks(uint64_t ticks) { return ticks * (kSecond / sysconf(_SC_CLK_TCK)); }

inline timespec to_timespec(Nanoseconds time) {
  return {static_cast<time_t>(time / kSecond), static_cast<long>(time % kSecond)};
}

}  // namespace hotline
