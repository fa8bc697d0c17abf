#pragma once

#include <deque>

#include "base/clock.h"
#include "runtimes/hotspot/vm/layout.h"

namespace hotline::hotspot {

// When something was seen at an address, in time and in ticks of a ReuseClock.
struct Lease {
  Nanoseconds found_time = 0;
  uint64_t found_tick = 0;
  Nanoseconds checked_time = 0;
  uint64_t expiry_tick = 0;
};

// Says whether what lies at an address now is what lay there at a sample, with no read for each frame.
//
// The clock is a sum of the JVM's own counters, chosen so that whatever is running cannot be freed
// until it has ticked twice more. So what a sample ran needs no check for two ticks; and what is first
// read after a sample is that sample's only if the clock has ticked less than twice in between.
class ReuseClock {
 public:
  struct Counter {
    Address address = 0;
    uint8_t size = 0;
    uint8_t ticks = 0;  // For each step of the counter.
  };

  struct Sources {
    std::vector<Counter> counters;
    // For what the counters miss, a lease also ends after this long;
    Nanoseconds longest_lease = 0;
    // but not while this, if there is one, reads 0.
    std::optional<Counter> misses;
    // For may_have_returned(): how many collections have begun, and whether one has yet to end.
    Counter collections;
    Counter is_collecting;
  };

  ReuseClock(const Memory& live, Sources sources) : live_(live), sources_(std::move(sources)) {}

  void take_reading(Nanoseconds now);
  // No later than the latest reading.
  void set_sample_time(Nanoseconds time);
  uint64_t tick_before_sample() const { return before_sample_; }
  Nanoseconds reading_time() const { return reading_time_; }
  uint64_t latest_tick() const { return latest_; }

  // For what has just been read.
  Lease grant() const;
  // For what has been read again since the latest reading, and is the same.
  void renew(Lease& lease) const;

  bool needs_check(const Lease& lease) const {
    return sample_time_ > lease.checked_time &&
           (latest_ >= lease.expiry_tick || may_miss_since(lease.checked_time + sources_.longest_lease));
  }
  // Whether something may have been freed uncounted between `time` and the sample.
  bool may_miss_since(Nanoseconds time) const { return may_miss_ && is_alive_ && sample_time_ > time; }
  bool was_there_at_sample(const Lease& lease) const {
    return lease.found_time <= sample_time_ || lease.found_tick < before_sample_ + kTicksToReuse;
  }
  // For what has been read again and looks the same: whether it could have been freed, replaced by what the
  // sample ran, and loaded again in its old place. That takes two collections.
  bool may_have_returned(const Lease& lease) const;
  // Whether the JVM has lately freed things.
  bool is_ticking() const;
  // Whether to drop it from a cache: long unused, and for all we know dead.
  bool is_abandoned(const Lease& lease) const;

 private:
  static constexpr uint64_t kTicksToReuse = 2;

  struct Reading {
    Nanoseconds time;
    uint64_t tick;
    uint64_t last_collections;  // The most that were seen to have ended while the tick stood.
  };

  std::optional<uint64_t> read_sum(std::span<const Counter> counters) const;
  std::optional<uint64_t> read(const Counter& counter) const { return read_sum({&counter, 1}); }
  uint64_t ended_collections() const;
  void review();
  uint64_t tick_before(Nanoseconds time) const;

  const Memory& live_;
  Sources sources_;
  std::deque<Reading> changes_;  // The first reading of each recent value.
  Nanoseconds reading_time_ = 0;
  uint64_t latest_ = 0;
  bool is_alive_ = true;
  bool may_miss_ = true;
  // Every few seconds: the tick at the latest review, and at the one before.
  Nanoseconds next_review_ = 0;
  uint64_t reviewed_tick_ = 0;
  uint64_t old_tick_ = 0;
  Nanoseconds sample_time_ = 0;
  uint64_t before_sample_ = 0;
};

// For Method structures, which go with their classes; and for compiled code.
ReuseClock make_class_clock(const Vm& vm);
ReuseClock make_code_clock(const Vm& vm);

}  // namespace hotline::hotspot
