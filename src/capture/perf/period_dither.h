#pragma once

#include <random>
#include <vector>

#include "base/clock.h"

namespace hotline {

// A fixed period sees a loop whose round divides it at the same few places every time. So several timers,
// each with a random period of its own, take turns: a timer that is switched off keeps the rest of its
// period, so no time is lost between turns, whereas changing a period restarts it and misses children.
class PeriodDither {
 public:
  // One timer has a random period too, and all the turns.
  PeriodDither(Nanoseconds nominal, size_t timers, uint32_t seed);

  size_t timers() const { return timers_.size(); }
  Nanoseconds nominal() const { return nominal_; }
  Nanoseconds period(size_t timer) const { return timers_[timer].period; }

  size_t current() const { return current_; }
  size_t next() const { return (current_ + 1) % timers(); }
  Nanoseconds turn_start() const { return turn_start_; }
  // For a time in this turn or the one before.
  size_t timer_at(Nanoseconds time) const { return time >= turn_start_ ? current_ : previous_; }
  bool is_in_turn(Nanoseconds timer_period, Nanoseconds time) const {
    return timer_period == period(timer_at(time));
  }
  void begin_next_turn(Nanoseconds now);
  // A time from half of `longest` to all of it.
  Nanoseconds draw_length(Nanoseconds longest) { return longest - draw_below(longest / 2); }

  // How many nominal periods a sample of that time stands for: mostly 1, and now and then 0 or 2, so that
  // the weights add up to the time.
  int64_t weigh(Nanoseconds time);
  uint64_t weigh_many(Nanoseconds time, uint64_t samples) const {
    return (samples * period(timer_at(time)) + nominal_ / 2) / nominal_;
  }

 private:
  struct Timer {
    Nanoseconds period = 0;
    int64_t error = 0;  // By how much a weight of 1 has been off, less the corrections made.
    // Of `error`, for the next correction. At a fixed one, corrections would themselves keep step with a
    // loop.
    int64_t threshold = 0;
  };

  Nanoseconds draw_below(Nanoseconds limit) {
    return std::uniform_int_distribution<Nanoseconds>(0, limit - 1)(random_);
  }

  Nanoseconds nominal_;
  std::minstd_rand random_;
  std::vector<Timer> timers_;
  size_t current_ = 0;
  size_t previous_ = 0;
  Nanoseconds turn_start_ = 0;
};

}  // namespace hotline
