// Which of the time that timers skipped was the host's.

#include "capture/bpf/steal_account.h"

#include <gtest/gtest.h>

namespace hotline {
namespace {

constexpr Nanoseconds kStep = 10 * kMillisecond;

TEST(StealAccount, AllIsCpuTimeWhereNoHostTakesAny) {
  StealAccount account(0, kStep);
  EXPECT_EQ(account.enter(3 * kMillisecond, 0), 3 * kMillisecond);
  EXPECT_EQ(account.stolen(), 0);
}

TEST(StealAccount, NoMoreIsStolenThanTheMachineMayHaveLost) {
  StealAccount account(kSecond, kStep);
  EXPECT_EQ(account.enter(4 * kMillisecond, kSecond), 0);
  EXPECT_EQ(account.enter(9 * kMillisecond, kSecond), 3 * kMillisecond);
  EXPECT_EQ(account.enter(50 * kMillisecond, kSecond + 3 * kStep), 20 * kMillisecond);
  EXPECT_EQ(account.stolen(), 4 * kStep);
}

TEST(StealAccount, ATotalThatFallsAllowsNoMore) {
  StealAccount account(kSecond, kStep);
  EXPECT_EQ(account.enter(5 * kStep, kSecond + 4 * kStep), 0);
  EXPECT_EQ(account.enter(kStep, kSecond / 2), kStep);
  EXPECT_EQ(account.stolen(), 5 * kStep);
}

}  // namespace
}  // namespace hotline
