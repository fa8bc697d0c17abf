#pragma once

#include <random>

#include "capture/snapshot.h"

namespace hotline {

// What one hit takes from its thread.
struct HitCost {
  Nanoseconds pause = 0;
  Nanoseconds cpu_time = 0;
};

// Running totals.
struct HitCounts {
  uint64_t hits = 0;
  Nanoseconds time_on = 0;  // The process's CPU time while they were on.
};

// Keeps the cost of a process's breakpoints to a few percent. Every hit traps, sampled or not, so past an
// allowance they have to rest. The process's work, which is its CPU time less what hits took, is then cut
// into spans. Each has one window at a random place, whose hits stand for the whole span:
//
//   work   ──────────────┼─────────────────┼─────────────────┼──▶
//   on     ██████████████     ██                         ██
//   weight       1             8                          8
class HitBudget {
 public:
  enum class State { on, resting, in_window };

  HitBudget(HitCost cost, Nanoseconds cpu_time, uint32_t seed);

  State state() const { return state_; }
  // Of the latest window's hits; 0 if it was too brief to count.
  int64_t weight() const { return weight_; }

  // How long the next should last.
  Nanoseconds window() const { return window_; }

  // Adds to the allowance, and ends any rest with a window.
  void grant(uint64_t hits);
  // While on: whether these further hits have used up the allowance.
  bool spend(uint64_t hits, Nanoseconds cpu_time);
  // After they were turned off, for that reason or at a window's end.
  void begin_rest(const HitCounts& counts, Nanoseconds cpu_time);
  // While resting: the CPU time until they are due.
  Nanoseconds rest_left(Nanoseconds cpu_time) const;
  // Once they are due, and have been turned on.
  void end_rest();

 private:
  double work_in(Nanoseconds cpu_time, uint64_t hits) const;
  void plan_span(double start, double overhead, double last_window);

  HitCost cost_;
  State state_ = State::on;
  int64_t weight_ = kWholeHit;
  Nanoseconds window_ = 0;
  std::minstd_rand random_;
  double credit_;  // In the time of pauses.
  Nanoseconds credited_until_;
  double latest_overhead_ = 0;
  HitCounts counts_;
  // In work.
  double span_start_ = 0;
  double window_start_ = 0;
  double span_end_ = 0;
  bool stays_on_ = false;
};

}  // namespace hotline
