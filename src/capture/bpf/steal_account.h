#pragma once

#include <algorithm>

#include "base/clock.h"

namespace hotline {

// Timers skip ticks while the host of a virtual machine has the CPU, and while the kernel holds interrupts
// off. Only the latter is CPU time, though perf's clocks count both. The kernel tells only how much the host
// has taken from the whole machine, so skipped time counts as stolen until that is used up.
class StealAccount {
 public:
  // The machine's total is rounded down to a multiple of `step`.
  StealAccount(Nanoseconds machine_total, Nanoseconds step) : at_start_(machine_total), step_(step) {}

  // Gives the part of `skipped` that was not stolen.
  Nanoseconds enter(Nanoseconds skipped, Nanoseconds machine_total) {
    const Nanoseconds most = machine_total == 0 ? 0 : std::max(machine_total, at_start_) - at_start_ + step_;
    const Nanoseconds taken = std::min(skipped, most - std::min(most, stolen_));
    stolen_ += taken;
    return skipped - taken;
  }
  Nanoseconds stolen() const { return stolen_; }

 private:
  Nanoseconds at_start_;
  Nanoseconds step_;
  Nanoseconds stolen_ = 0;
};

}  // namespace hotline
