#pragma once

#include <algorithm>

#include "base/clock.h"

namespace hotline {

// How many periods one sample stands for: as few as keep the target's slowdown under 3%.
class Pace {
 public:
  Pace(Nanoseconds period, bool may_back_off) : period_(period), may_back_off_(may_back_off) {}

  Nanoseconds period() const { return period_; }
  int64_t stride() const {
    return may_back_off_
               ? static_cast<int64_t>(std::min(cost_ * kRunTimePerCost, kLongestInterval) / period_ + 1)
               : 1;
  }
  // The run time from one sample of a thread to the next.
  Nanoseconds interval() const { return stride() * period_; }

  // `own_time` is the tracer's CPU time for a tick that took a CPU from the target.
  void add_tick(Nanoseconds own_time) { cost_ = (cost_ * (kMemory - 1) + own_time + kUnseenCost) / kMemory; }

 private:
  // The timer's interrupt, the switches and the thread's way into its stop and out again.
  static constexpr Nanoseconds kUnseenCost = 25 * kMicrosecond;
  static constexpr Nanoseconds kRunTimePerCost = 40;
  static constexpr Nanoseconds kLongestInterval = 50 * kMillisecond;
  static constexpr Nanoseconds kMemory = 32;  // In ticks.

  Nanoseconds period_;
  bool may_back_off_;
  Nanoseconds cost_ = 2 * kUnseenCost;
};

}  // namespace hotline
