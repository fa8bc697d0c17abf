// Programs that keep switching stacks, on the oldest and the newest Go and for each kind of user.

#include <gmock/gmock.h>
#include <re2/re2.h>

#include <cmath>
#include <csignal>
#include <set>
#include <sstream>

#include "base/error.h"
#include "profile/recording.h"
#include "support/arguments.h"
#include "support/deny_perf.h"
#include "support/go.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

enum class GoUser { root, ordinary, denied };

struct GoWay {
  std::string name;
  std::string version;
  GoUser user{};
};

void PrintTo(const GoWay& way, std::ostream* out) { *out << way.name; }

class GoLive : public ::testing::TestWithParam<GoWay> {
 protected:
  void SetUp() override {
    if (go_command(GetParam().version).empty())
      GTEST_SKIP() << "that Go is not installed; see ./dev runtimes";
    if (GetParam().user == GoUser::root && !is_root()) GTEST_SKIP() << "needs root";
  }

  std::string build(const std::string& name, const Arguments& flags = {}) const {
    return build_go(GetParam().version, "tests/go/programs/" + name + ".go", scratch.path(name), flags);
  }

  RunOptions options() const {
    RunOptions options{.directory = scratch.path(), .ordinary_user = GetParam().user != GoUser::root};
    if (GetParam().user == GoUser::denied) options.before_exec = deny_perf_events;
    return options;
  }

  // From the first sample whose task or frames show that Go's stacks were being copied.
  Stacks since_followed(const std::string& sign, const Arguments& more = {}) {
    const Profile profile = read_recording(as_bytes(scratch.read("profile.hotline"))).profile;
    const auto first = std::ranges::find_if(profile.samples, [&](const Sample& sample) {
      std::string text = profile[sample.task];
      for (StackId id = sample.stack; id != StackId::none; id = profile[id].caller)
        text += ";" + profile[profile[profile[profile[id].location].frames.back().function].name];
      return RE2::PartialMatch(text, sign);
    });
    for (const Sample& sample : profile.samples) {
      if (sample.task != StringId::none) heaviest = std::max(heaviest, static_cast<double>(sample.weight));
    }
    if (first == profile.samples.end()) fail("no sample has {}", sign);
    return Stacks(scratch.path("profile.hotline"),
                  Arguments{"--from", std::to_string(1e-9 * static_cast<double>(first->time))} + more);
  }

  // A share of 99.9%, less five standard deviations and the three samples that those leave out of a few.
  void expect_rare(int64_t count, int64_t total, const Stacks& examples) const {
    const double expected = 0.001 * static_cast<double>(total);
    EXPECT_LE(count, expected + 5 * std::sqrt(expected * heaviest) + 3 * heaviest) << examples;
  }

  Scratch scratch;
  double heaviest = 1;  // A sample stands for several when a tracer has fallen behind.
};

INSTANTIATE_TEST_SUITE_P(, GoLive,
                         ::testing::Values(GoWay{"oldest_as_root", "1.18", GoUser::root},
                                           GoWay{"oldest_without_perf", "1.18", GoUser::denied},
                                           GoWay{"newest_as_root", "1.26", GoUser::root},
                                           GoWay{"newest_as_user", "1.26", GoUser::ordinary}),
                         [](const auto& info) { return info.param.name; });

// With other packages' frames left out, and the runtime's wrappers for C.
std::string known_frames(const std::string& stack) {
  static const RE2 own(R"((?:main\.(\w+(?:\.func1)?)|(c_\w+))$)");
  std::istringstream frames(stack);
  std::string kept;
  for (std::string frame, go, c; std::getline(frames, frame, ';');) {
    if (RE2::FullMatch(frame, own, &go, &c) && !go.starts_with("_C") && !kept.ends_with(" descend"))
      kept.append(" ").append(go).append(c);
  }
  return kept;
}

TEST_P(GoLive, KnownSharesAndOnlyPossibleCalls) {
  const Result result =
      run_hotline({"record", "-F", "2000", "--", build("known", {"-ldflags=-w"}), "0.6"}, options());
  ASSERT_EQ(result.status, 0) << result.err;
  const Stacks all = since_followed("^path=");
  expect_rare(all.count(R"(^\[truncated|cannot be unwound)"), all.total(),
              all.matching(R"(^\[truncated|cannot be unwound)"));

  const RE2 possible(
      " main(?: work(?: threadSeconds| phaseInline(?: sumMix(?: mix)?)?| phaseNative(?: c_spin)?|"
      " phaseCallback(?: c_call_back(?: goCallback(?: spin)?)?)?| phaseSort(?: phaseSort.func1(?: mix)?)?|"
      " phaseChurn| phaseClock| phaseGrow(?: descend)?)?| threadSeconds)?|");
  int64_t impossible = 0;
  for (const auto& [stack, count] : all.lines())
    impossible += RE2::FullMatch(known_frames(stack), possible) ? 0 : count;
  expect_rare(impossible, all.total(), all);

  const Stacks phases = all.matching(R"(^runtime\.goexit;runtime\.main;main\.main;main\.work;main\.phase)");
  ASSERT_GT(phases.total(), 100) << all;
  std::istringstream truth(result.out);
  std::string phase;
  int checked = 0;
  for (double share = 0; truth >> phase >> share; ++checked) {
    const double noise = std::sqrt(share * (100 - share) * heaviest / static_cast<double>(phases.total()));
    EXPECT_NEAR(phases.share(R"(;main\.)" + phase), share, 3 + 5 * noise) << phase << phases;
  }
  EXPECT_EQ(checked, 7);
  EXPECT_GT(phases.count(R"(phaseNative;.*;runtime\.asmcgocall;(_cgo\w+;)?c_spin)"), 0) << phases;
  EXPECT_GT(phases.count(R"(;c_call_back;.*crosscall2;runtime\.cgocallback;.*;main\.goCallback;main\.spin)"),
            0)
      << phases;
  EXPECT_GT(phases.count(R"(phaseClock;time\.Now;.*(vdso|clock_gettime))"), 0) << phases;

  const Stacks labelled =
      since_followed("^path=", {"--task", "path=/orders/:id phase=phaseSort"}).matching(R"(;main\.phase)");
  EXPECT_EQ(labelled.count("phaseSort"), labelled.total()) << labelled;
  EXPECT_NEAR(labelled.total(), phases.count("phaseSort"), 3 * heaviest);
  const std::string activities = run_hotline({"report", "--by", "activity"}, options()).out;
  EXPECT_THAT(activities, ::testing::HasSubstr("[garbage collection]"));
}

TEST_P(GoLive, WorkOnOtherStacksIsBeneathItsGoroutine) {
  const Child target({build("switches", {"-ldflags=-s -w"})}, options());
  target.wait_for("ready");
  const std::pair<std::string, std::string> callers_of[] = {
      {R"(time\.now;)", R"(runtime\.main;main\.main;main\.readClock;time\.Now;.*time\.now;)"},
      {R"(runtime\.newstack;runtime\.copystack)", R"(main\.grow;main\.descend;.*runtime\.morestack)"},
      {R"(mheap\)\.alloc\.func1)", R"(.*main\.allocate;.*;runtime\.systemstack)"},
      {R"(runtime\.sigreturn)", R"(.*main\.interruptItself;syscall\.Tgkill;.*;runtime\.sigreturn)"}};
  Child recorder(hotline_command({"record", "-F", "2000", "-p", target.pid_text()}), options());
  recorder.wait_for("Ctrl-C ends it");
  EXPECT_TRUE(eventually([&] {
    usleep(250'000);  // The file is written twice a second.
    if (run_hotline({"report", "-n", "1"}, options()).status != 0) return false;
    const Stacks so_far(scratch.path("profile.hotline"));
    return std::ranges::all_of(callers_of, [&](const auto& each) { return so_far.count(each.first) >= 12; });
  }));
  recorder.signal(SIGINT);
  ASSERT_EQ(recorder.finish().status, 0);

  const Stacks stacks = since_followed(R"(runtime\.(systemstack|morestack);.*runtime\.goexit)");
  expect_rare(stacks.count(R"(^\[truncated)"), stacks.total(), stacks.matching(R"(^\[truncated)"));
  for (const auto& [callee, callers] : callers_of) {
    const Stacks found = stacks.matching(callee);
    EXPECT_GT(found.share(R"(^runtime\.goexit;)" + callers), 50) << callee << found;
  }
  EXPECT_EQ(stacks.count(R"(main\.(readClock|allocate);.*main\.|main\.grow;.*main\.(readClock|allocate))"),
            0);
  const Stacks grow(scratch.path("profile.hotline"), {"--task", "main.grow"});
  EXPECT_EQ(grow.share(R"(^runtime\.goexit;main\.grow)"), 100) << grow;
}

// Each thread that does not run waits on a stack of another kind.
TEST_P(GoLive, WaitingThreadsHaveWholeStacks) {
  const Child target({build("waits", {"-ldflags=-s -w"})}, options());
  target.wait_for("ready");
  Child recorder(hotline_command({"record", "--wall", "-p", target.pid_text()}), options());
  recorder.wait_for("Ctrl-C ends it");
  const std::string file = scratch.path("profile.hotline");
  const std::string reads = R"(^runtime\.goexit;main\.read;syscall\.Read;)";
  EXPECT_TRUE(eventually([&] {
    return RE2::PartialMatch(run_hotline({"report", "--tree", file}).out, R"(main\.read)");
  }));
  recorder.signal(SIGINT);
  ASSERT_EQ(recorder.finish().status, 0);
  const Stacks stacks(file);
  EXPECT_GT(stacks.count(reads), 0) << stacks;
  EXPECT_GT(stacks.count(R"(^runtime\.m(call|start);.*;runtime\.(futex|usleep))"), 0) << stacks;
  EXPECT_GT(stacks.complete_share(), 90) << stacks;
}

}  // namespace
}  // namespace hotline::testing
