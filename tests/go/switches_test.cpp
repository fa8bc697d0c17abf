// Go's stacks, across the switches of its runtime.

#include <gmock/gmock.h>

#include "support/paths.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

struct GoWay {
  std::string name;
  std::string version;  // Empty for the one on PATH.
  std::string build_mode;
  bool ordinary_user = false;
};

void PrintTo(const GoWay& way, std::ostream* out) { *out << way.name; }

using Switches = ::testing::TestWithParam<GoWay>;
INSTANTIATE_TEST_SUITE_P(, Switches,
                         ::testing::Values(GoWay{"debian", "", "exe"},
                                           GoWay{"debian_as_user", "", "exe", true},
                                           GoWay{"newest_pie", "go-nocgo-1.26", "pie"}),
                         [](const auto& info) { return info.param.name; });

TEST_P(Switches, WorkOnTheThreadsStackIsBeneathItsGoroutine) {
  const GoWay& way = GetParam();
  const std::string folder = way.version.empty() ? "" : runtime_path(way.version);
  const std::string go = way.version.empty() ? find_program("go") : folder.empty() ? "" : folder + "/bin/go";
  if (go.empty()) GTEST_SKIP() << "that Go is not installed";
  const Scratch scratch;
  const Result built = run({go, "build", "-buildmode=" + way.build_mode, "-o", "switches",
                            source_path("tests/go/programs/switches.go")},
                           {.directory = scratch.path(),
                            .environment = {{"GOCACHE", build_path("go-cache")}, {"CGO_ENABLED", "0"}}});
  ASSERT_EQ(built.status, 0) << built.err;
  const Result recorded = run_hotline({"record", "-F", "3000", "--", "./switches"},
                                      {.directory = scratch.path(), .ordinary_user = way.ordinary_user});
  ASSERT_EQ(recorded.status, 0) << recorded.err;

  const Stacks stacks(scratch.path("profile.hotline"));
  EXPECT_GT(stacks.complete_share(), 96) << stacks.matching("truncated");
  const Stacks clock = stacks.matching(R"(time\.now;)");
  EXPECT_GT(clock.share(R"(^runtime\.goexit.*;main\.main;main\.readClock;time\.Now;)"), 90) << clock;
  const Stacks growth = stacks.matching(R"(runtime\.newstack;runtime\.copystack)");
  EXPECT_GT(growth.share(R"(^runtime\.goexit.*;main\.grow;main\.descend;.*runtime\.morestack)"), 90)
      << growth;
  const Stacks spans = stacks.matching(R"(mheap\)\.alloc\.func1)");
  EXPECT_GT(spans.share(R"(^runtime\.goexit.*;main\.allocate;.*;runtime\.systemstack)"), 50) << spans;
  EXPECT_EQ(stacks.count(R"(main\.(readClock|allocate);.*main\.|main\.grow;.*main\.(readClock|allocate))"),
            0);
}

}  // namespace
}  // namespace hotline::testing
