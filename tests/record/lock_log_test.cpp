#include "record/lock_log.h"

#include <gmock/gmock.h>

namespace hotline::testing {
namespace {

using ::testing::ElementsAre;

// One holder, whose samples are told apart by their stacks' numbers. Times are in microseconds.
class HoldersPlaces : public ::testing::Test {
 protected:
  static constexpr uint32_t kHolder = 7;

  static LockLog::Place place(uint32_t stack) { return {{.stack = StackId{stack}}}; }
  void sample(Nanoseconds time, uint32_t stack) {
    histories[kHolder].add_sample(time * kMicrosecond, place(stack));
  }
  void hold(Nanoseconds from, std::initializer_list<Nanoseconds> readings, Nanoseconds until) {
    log.add_wake_up(from * kMicrosecond, from * kMicrosecond);
    for (const Nanoseconds time : readings)
      log.add({.time = time * kMicrosecond, .until = time * kMicrosecond, .holder = {kHolder}});
    log.add_wake_up(until * kMicrosecond, until * kMicrosecond);
  }
  // For each reading; 0 for none.
  std::vector<uint32_t> stacks() {
    std::minstd_rand random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    log.place_holders(histories, kSecond, random);
    std::vector<uint32_t> all;
    for (const LockLog::Reading& each : log.during(0, kSecond))
      all.push_back(each.place ? index_of(each.place->sample.stack) : 0);
    return all;
  }

  LockLog log{25 * kMicrosecond};
  LockLog::Histories histories;
};

TEST_F(HoldersPlaces, ALongHoldHasTheNearestSamples) {
  hold(1000, {2000, 4000}, 5000);
  sample(1950, 1), sample(2900, 2), sample(3900, 3), sample(4900, 4);
  EXPECT_THAT(stacks(), ElementsAre(1, 3));
}

TEST_F(HoldersPlaces, ASampleOutsideTheHoldDoesNotCount) {
  hold(1000, {1050}, 1100);
  sample(960, 1), sample(1140, 2);
  EXPECT_THAT(stacks(), ElementsAre(0));
}

TEST_F(HoldersPlaces, ABriefHoldBorrowsFromItsLikeAndNotFromALongOne) {
  hold(1000, {1050}, 1100), hold(3000, {3050}, 3100), hold(4000, {5000, 7000}, 8000);
  sample(1140, 1), sample(3080, 2), sample(6000, 3);
  EXPECT_THAT(stacks(), ElementsAre(2, 2, 3, 3));
}

TEST_F(HoldersPlaces, ASleepThatGoesOnIsNoExampleOfABriefOne) {
  hold(1000, {1200}, 1600), hold(2000, {2500}, 3000), hold(4000, {4500}, 9000);
  ThreadHistory& history = histories[kHolder];
  history.add_absence({1050 * kMicrosecond, 1550 * kMicrosecond, 500 * kMicrosecond, place(1)});
  history.add_absence({2050 * kMicrosecond, 2950 * kMicrosecond, 900 * kMicrosecond});
  history.add_absence({4050 * kMicrosecond, 4950 * kMicrosecond, 900 * kMicrosecond, place(2), true});
  EXPECT_THAT(stacks(), ElementsAre(1, 1, 2));
}

TEST_F(HoldersPlaces, AWakeUpUnderWayHidesReleases) {
  hold(1000, {2000, 4000}, 5000);
  log.add_wake_up(1500 * kMicrosecond, 4500 * kMicrosecond);
  sample(3000, 1);
  EXPECT_THAT(stacks(), ElementsAre(0, 0));
}

TEST_F(HoldersPlaces, AHolderStaysWhereItIsWhileOffTheCpu) {
  hold(1000, {3000}, 5100), hold(6000, {7000}, 9000);
  histories[kHolder].add_absence({1050 * kMicrosecond, 5000 * kMicrosecond});
  histories[kHolder].add_absence({6100 * kMicrosecond, 8900 * kMicrosecond, 2800 * kMicrosecond, place(3)});
  sample(5040, 1), sample(6090, 2);
  EXPECT_THAT(stacks(), ElementsAre(1, 3));
}

}  // namespace
}  // namespace hotline::testing
