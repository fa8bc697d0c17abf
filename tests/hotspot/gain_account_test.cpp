#include "runtimes/hotspot/gain_account.h"

#include <gtest/gtest.h>

namespace hotline::hotspot {
namespace {

TEST(GainAccount, WindowsThatAllSuggestTooLittleStillAddUpToTheCounters) {
  for (const double estimate : {100, 50, 20, 10}) {
    GainAccount account;
    double total = 0;
    for (int window = 0; window < 10; ++window) total += account.charge_window(estimate, 100);
    EXPECT_NEAR(total, 1050, 10) << estimate;
  }
}

TEST(GainAccount, ABurstDuringARestIsNotBlamedOnTheCodeAfterIt) {
  GainAccount account;
  for (int window = 0; window < 10; ++window) account.charge_window(1, 1);
  double total = account.charge_window(1, 1000);
  for (int window = 0; window < 9; ++window) total += account.charge_window(1, 1);
  EXPECT_LT(total, 40);
}

}  // namespace
}  // namespace hotline::hotspot
