#pragma once

#include <algorithm>
#include <utility>

#include "capture/ptrace/mailbox.h"

namespace hotline {

// How many periods one sample stands for: as few as keep the target's slowdown under 3%.
class Pace {
 public:
  // Beside `perf`, whose own samples may go on and take 1%, the tracer gets less.
  explicit Pace(const TracerOptions& options)
      : period_(options.period),
        may_back_off_(options.may_back_off),
        run_time_per_cost_(options.whole_subject ? 45 : 65) {}

  Nanoseconds period() const { return period_; }
  int64_t stride() const {
    return may_back_off_
               ? static_cast<int64_t>(std::min(cost_ * run_time_per_cost_, kLongestInterval) / period_ + 1)
               : 1;
  }
  // The run time from one sample of a thread to the next.
  Nanoseconds interval() const { return stride() * period_; }

  // What a sample really stands for: on a crowded CPU the tracer gets fewer chances than it asks for.
  Nanoseconds achieved_interval() const { return gap_ > interval() * 5 / 4 ? gap_ : interval(); }
  // At each chance to take a sample. `run_time` is that of all threads so far.
  void add_chance(Nanoseconds run_time) {
    chances_ = std::min(chances_ + 1, kMemory);
    gap_ = (gap_ * (chances_ - 1) + run_time - std::exchange(run_time_, run_time)) / chances_;
  }

  // `own_time` is the tracer's CPU time for a tick that took a CPU from the target.
  void add_tick(Nanoseconds own_time) { cost_ = (cost_ * (kMemory - 1) + own_time + kUnseenCost) / kMemory; }

 private:
  // The timer's interrupt, the switches and the thread's way into its stop and out again.
  static constexpr Nanoseconds kUnseenCost = 25 * kMicrosecond;
  static constexpr Nanoseconds kLongestInterval = 50 * kMillisecond;
  static constexpr Nanoseconds kMemory = 32;  // In ticks.

  Nanoseconds period_;
  bool may_back_off_;
  Nanoseconds run_time_per_cost_;
  Nanoseconds gap_ = 0;  // The mean run time from one chance to the next.
  Nanoseconds chances_ = 0;
  Nanoseconds run_time_ = 0;
  Nanoseconds cost_ = 2 * kUnseenCost;
};

}  // namespace hotline
