#include "runtimes/hotspot/vm/reuse_clock.h"

#include <gtest/gtest.h>

namespace hotline::hotspot {
namespace {

class ReuseClockTest : public ::testing::Test {
 protected:
  // A sample, then so many ticks, then the reading that precedes its walk.
  void sample_then_tick(uint64_t ticks) {
    clock_.take_reading(clock_now());
    const Nanoseconds time = clock_now();
    counter_ += ticks;
    clock_.take_reading(clock_now());
    clock_.set_sample_time(time);
  }

  uint64_t counter_ = 10;
  MemoryPiece piece_{0x1000, {reinterpret_cast<uint8_t*>(&counter_), sizeof counter_}};
  SnapshotMemory memory_{{&piece_, 1}};
  ReuseClock clock_{
      memory_, {.counters = {{.address = 0x1000, .size = 8, .ticks = 1}}, .longest_lease = 600 * kSecond}};
};

TEST_F(ReuseClockTest, WhatASampleRanNeedsNoCheckForTwoTicks) {
  sample_then_tick(0);
  const Lease lease = clock_.grant();
  EXPECT_TRUE(clock_.was_there_at_sample(lease));
  sample_then_tick(1);
  EXPECT_FALSE(clock_.needs_check(lease));
  sample_then_tick(1);
  EXPECT_TRUE(clock_.needs_check(lease));
}

TEST_F(ReuseClockTest, WhatLooksTheSameAfterTwoCollectionsMayHaveReturned) {
  const ReuseClock::Counter collections{.address = 0x1000, .size = 8, .ticks = 2};
  ReuseClock clock(memory_, {.counters = {collections},
                             .longest_lease = 600 * kSecond,
                             .collections = collections,
                             .is_collecting = {.address = 0x1007, .size = 1}});
  clock.take_reading(clock_now());
  clock.set_sample_time(clock_now());
  const Lease lease = clock.grant();
  for (const bool expected : {false, true}) {
    ++counter_;
    clock.take_reading(clock_now());
    EXPECT_EQ(clock.may_have_returned(lease), expected);
  }
}

TEST_F(ReuseClockTest, ACollectionThatWasUnderWayIsOneOfTheTwo) {
  std::array<uint8_t, 3> jvm{10, 5, 1};
  uint8_t &unloaded = jvm[0], &begun = jvm[1];
  const MemoryPiece piece{0, jvm};
  const SnapshotMemory memory({&piece, 1});
  ReuseClock clock(memory, {.counters = {{.address = 0, .size = 1, .ticks = 2}},
                            .collections = {.address = 1, .size = 1, .ticks = 2},
                            .is_collecting = {.address = 2, .size = 1, .ticks = 2}});
  clock.take_reading(clock_now());
  clock.set_sample_time(clock_now());
  const Lease lease = clock.grant();
  unloaded += 2;
  ++begun;
  clock.take_reading(clock_now());
  EXPECT_TRUE(clock.may_have_returned(lease));
}

TEST_F(ReuseClockTest, ALeaseHasATimeLimitOnlyOnceTheCountersMayMissSomething) {
  counter_ = 0;
  ReuseClock clock(memory_,
                   {.longest_lease = kSecond, .misses = {{.address = 0x1000, .size = 8, .ticks = 1}}});
  Nanoseconds now = clock_now();
  clock.take_reading(now);
  clock.set_sample_time(now);
  const Lease lease = clock.grant();
  for (const bool expected : {false, true}) {
    clock.take_reading(now += 60 * kSecond);
    clock.set_sample_time(now);
    EXPECT_EQ(clock.needs_check(lease), expected);
    ++counter_;
  }
}

TEST_F(ReuseClockTest, AnOldLeaseIsNotAbandonedTheMomentThatItEnds) {
  sample_then_tick(0);
  const Lease lease = clock_.grant();
  counter_ += 2;
  Nanoseconds now = clock_now();
  for (const bool expected : {false, true}) {
    clock_.take_reading(now += 60 * kSecond);
    EXPECT_EQ(clock_.is_abandoned(lease), expected);
  }
}

TEST_F(ReuseClockTest, WhatIsFirstReadTwoTicksLateServesOnlyLaterSamples) {
  sample_then_tick(2);
  const Lease lease = clock_.grant();
  EXPECT_FALSE(clock_.was_there_at_sample(lease));
  sample_then_tick(0);
  EXPECT_TRUE(clock_.needs_check(lease));
  EXPECT_TRUE(clock_.was_there_at_sample(lease));
}

}  // namespace
}  // namespace hotline::hotspot
