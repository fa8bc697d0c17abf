#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "runtimes/hotspot/methods/kotlin_lines.h"
#include "runtimes/hotspot/methods/method_reader.h"
#include "runtimes/hotspot/vm/compressed_reader.h"
#include "runtimes/hotspot/vm/reuse_clock.h"

namespace hotline::hotspot {
namespace {

void append_number(std::vector<uint8_t>& bytes, uint32_t value, uint8_t excluded) {
  const uint32_t low = 192 - excluded;
  for (int count = 0; count < 4 && value >= low; ++count, value = (value - low) >> 6) {
    bytes.push_back(192 + (value - low) % 64);
  }
  bytes.push_back(value + excluded);
}

TEST(CompressedReader, ReadsAnyNumberInBothEncodings) {
  EXPECT_TRUE(rc::check([](const std::vector<uint32_t>& numbers, bool excludes_zero) {
    std::vector<uint8_t> bytes;
    for (const uint32_t number : numbers) append_number(bytes, number, excludes_zero);
    CompressedReader in(bytes, excludes_zero);
    for (const uint32_t number : numbers) RC_ASSERT(in.number() == number);
    RC_ASSERT_THROWS_AS(in.number(), BadStructure);
  }));
}

TEST(LineTable, HasShortAndLongStepsInEitherDirection) {
  const std::vector<uint8_t> table{0xff, 0, 100, 4 << 3 | 2, 0xff, 6, 3, 0};
  EXPECT_EQ(decode_lines(table, 0), (std::vector<java::LineEntry>{{0, 50}, {4, 52}, {7, 50}}));
  EXPECT_THROW(decode_lines(Bytes(table).first(6), 0), BadStructure);
}

// As Kotlin 2.3 compiles a call of one inline function, on line 9, whose lambda calls another on line 10.
TEST(KotlinLines, CopiesOfInlineFunctionsGetTheLinesOfTheirCalls) {
  std::vector<java::LineEntry> lines{{0, 9}, {17, 23}, {39, 24}, {77, 10}, {88, 26}, {92, 27}, {148, 9}};
  charge_copies_to_calls(lines, std::vector<uint32_t>{88, 39, 17});
  EXPECT_EQ(lines,
            (std::vector<java::LineEntry>{{0, 9}, {17, 9}, {39, 9}, {77, 10}, {88, 10}, {92, 10}, {148, 9}}));
}

TEST(KotlinLines, AnInlineFunctionsOwnBodyKeepsItsLines) {
  const std::vector<java::LineEntry> before{{2, 4}, {5, 5}, {34, 6}};
  std::vector<java::LineEntry> lines = before;
  charge_copies_to_calls(lines, std::vector<uint32_t>{2});
  EXPECT_EQ(lines, before);
}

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
