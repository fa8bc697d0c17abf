// Monitors and java.util.concurrent's locks, and who holds them.

#include "support/locks.h"

#include "hotspot/jdk_test.h"
#include "support/arguments.h"

namespace hotline::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

struct Flavour {
  std::string name;
  int release = 0;
  Arguments options;
};
void PrintTo(const Flavour& flavour, std::ostream* out) { *out << flavour.name; }

class StuckThreads : public JdkTest, public ::testing::WithParamInterface<Flavour> {
 protected:
  int release() const override { return GetParam().release; }
};

// Between them they have every way in which a monitor names its owner. ZGC collects only when asked to, since
// it may use the old place of a lock again at any time.
INSTANTIATE_TEST_SUITE_P(
    Jdk, StuckThreads,
    ::testing::Values(Flavour{"8", 8}, Flavour{"17_zgc", 17, {"-XX:+UseZGC", "-XX:-ZProactive"}},
                      Flavour{"25_zgc", 25, {"-XX:+UseZGC", "-XX:+ZCollectionIntervalOnly"}},
                      Flavour{"25_compact", 25, {"-XX:+UseCompactObjectHeaders"}}),
    [](const auto& each) { return each.param.name; });

TEST_P(StuckThreads, HaveTheirLocksAndHolders) {
  const Child target(java("Stuck", {}, GetParam().options + Arguments{"-Xint", "-Xmx2g"}),
                     {.ordinary_user = true});
  target.wait_for("started");
  record({}, {"--wall", "-d", "0.5", "-p", target.pid_text()});
  auto waits = lock_waits(profile());
  const std::string package = "java.util.concurrent.locks.";
  EXPECT_THAT(waits["fresh"], ElementsAre("Stuck$Fresh held by fresh+"));
  EXPECT_THAT(waits["inflated"], ElementsAre("Stuck$Inflated held by inflated+"));
  EXPECT_THAT(waits["static"], ElementsAre("Stuck$Fresh.class held by static+"));
  EXPECT_THAT(waits["reentrant"], ElementsAre(package + "ReentrantLock held by reentrant+"));
  EXPECT_THAT(waits["written"], ElementsAre(package + "ReentrantReadWriteLock held by written+"));
  EXPECT_THAT(waits["read"], ElementsAre(package + "ReentrantReadWriteLock held by ?"));
  EXPECT_THAT(waits["stamped"], ElementsAre(package + "StampedLock held by ?"));
  for (const char* idle : {"main", "semaphore", "pool-1-thread-1"})
    EXPECT_FALSE(waits.contains(idle)) << idle;

  const Stacks holders = stacks({"--holders"});
  EXPECT_GT(holders.count("Stuck.holds;"), 0) << holders;
  EXPECT_EQ(holders.count("virtual thread that is not mounted") > 0, release() >= 21) << holders;
  EXPECT_THAT(run_hotline({"report", "--by", "lock", recording()}).out, Not(HasSubstr("Condition")));
}

class Sections : public JdkTest, public ::testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Jdk, Sections, ::testing::Values("monitor", "reentrant"),
                         [](const auto& each) { return each.param; });

TEST_P(Sections, ARareLongOneGetsTheWaitingThatItCauses) {
  const Result result =
      record(java("Sections", {"1.5", "3", "400", "sleep", GetParam()}, {"-Xint"}), {"--wall"});
  expect_sections_as_measured(recording(), result.out);
}

}  // namespace
}  // namespace hotline::testing
