// Whole runs of programs whose answer is known.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include <cmath>
#include <set>
#include <sstream>

#include "base/files.h"
#include "profile/recording.h"
#include "support/deny_perf.h"
#include "support/node.h"
#include "support/paths.h"
#include "support/racing.h"
#include "support/stacks.h"
#include "support/weights.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

constexpr const char* kKnown = "tests/v8/programs/known.js";

struct Run {
  std::string name;
  std::string version;
  bool is_ordinary = false;
  bool lacks_perf = false;
  bool has_worker = false;
};
void PrintTo(const Run& run, std::ostream* out) { *out << run.name; }

// Within five standard deviations, and some points more for the kernel's time, which only root samples.
void expect_share(double found, double expected, double samples, const std::string& what) {
  const double deviation = std::sqrt(expected * (100 - expected) / samples);
  EXPECT_NEAR(found, expected, 5 * deviation + 6) << what << " in " << samples << " samples";
}

// Samples with a call that known.txt does not have, or one from a line that makes no such call.
int64_t count_impossible(const Stacks& stacks) {
  std::map<std::string, std::set<std::string>> callees;
  std::istringstream table(read_file(source_path("tests/v8/programs/known.txt")).value());
  for (std::string line; std::getline(table, line);) {
    std::istringstream words(line);
    std::string caller;
    words >> caller;
    callees[caller].insert(std::istream_iterator<std::string>(words), {});
  }
  const std::map<std::string, int> call_lines{{"mix", line_of(kKnown, "CALL mix")},
                                              {"sumMix", line_of(kKnown, "CALL sumMix")},
                                              {"fresh", line_of(kKnown, "CALL fresh")},
                                              {"compareKeys", line_of(kKnown, "CALL sort")},
                                              {"Item.toJSON", line_of(kKnown, "CALL stringify")},
                                              {"phaseInline", line_of(kKnown, "CALL phase")}};
  const RE2 own_frame(R"(([^;]+) \([^;]*known\.js:(\d+)\))");
  int64_t impossible = 0;
  for (const auto& [stack, count] : stacks.lines()) {
    re2::StringPiece rest(stack);
    std::string caller;
    int caller_line = 0;
    bool is_possible = true;
    std::string name;
    for (int line = 0; RE2::FindAndConsume(&rest, own_frame, &name, &line);
         caller = name, caller_line = line) {
      if (!callees.contains(caller)) continue;
      is_possible &= callees[caller].contains(name) &&
                     (!call_lines.contains(name) || call_lines.at(name) == caller_line);
    }
    if (!is_possible) impossible += count;
  }
  return impossible;
}

class Known : public ::testing::TestWithParam<Run> {};

INSTANTIATE_TEST_SUITE_P(, Known,
                         ::testing::Values(Run{"oldest", kOldestNode},
                                           Run{"newest_with_worker", kNewestNode, false, false, true},
                                           Run{"oldest_by_ptrace_with_worker", kOldestNode, true, true, true},
                                           Run{"newest_as_ordinary_user", kNewestNode, true}),
                         [](const auto& info) { return info.param.name; });

TEST_P(Known, HasItsSharesAndOnlyItsCalls) {
  const std::string node = node_of(GetParam().version);
  if (node.empty()) GTEST_SKIP() << GetParam().version << " is not installed; see ./dev runtimes";
  const Scratch scratch;
  const RacesAProcess racing;
  RunOptions options{.directory = scratch.path(), .ordinary_user = GetParam().is_ordinary};
  if (GetParam().lacks_perf) options.before_exec = deny_perf_events;
  // V8 interprets a regular expression at first, which here could take all of its phase.
  Arguments command{
      "record", "-F", "1999", "--", node, "--no-regexp-tier-up", scratch.copy(source_path(kKnown)), "0.8"};
  if (GetParam().has_worker) command.emplace_back("--worker");
  const Result result = run_hotline(command, options);
  ASSERT_EQ(result.status, 0) << result.err;
  const std::string profile = scratch.path("profile.hotline");

  re2::StringPiece reports(result.out);
  std::string tid;
  std::string shares;
  int threads = 0;
  for (; RE2::FindAndConsume(&reports, R"re("tid":(\d+).*"shares":\{([^}]*))re", &tid, &shares); ++threads) {
    const Stacks rounds = Stacks(profile, {"--by", "line", "--thread", tid}).matching(";round ");
    ASSERT_GT(rounds.total(), 0);
    Weights weights;
    weights.add(read_recording(as_bytes(scratch.read("profile.hotline"))).profile, std::stoul(tid));
    const double samples = static_cast<double>(rounds.total()) / weights.typical();
    re2::StringPiece rest(shares);
    std::string phase;
    double whole = 0;
    for (double share = 0; RE2::FindAndConsume(&rest, R"re("(\w+)":([\d.]+))re", &phase, &share);) {
      expect_share(rounds.share(fmt::format(";{}[ ;]", phase)), 100 * share, samples, phase);
      whole += share;
    }
    EXPECT_NEAR(whole, 1, 0.01) << shares;
    const int64_t few = 3 * weights.heaviest + rounds.total() / 200;
    EXPECT_LE(count_impossible(rounds), few) << rounds;
    EXPECT_LE(rounds.count(R"(^\[truncated)"), few) << rounds;
    if (samples < 600) continue;  // The rarest of these has a thirtieth of the time.
    for (const char* stack : {R"(;sumMix [^;]*;mix )", R"(;phaseCallback [^;]*;Array\.sort;compareKeys )",
                              ";phaseNative .*;HMAC_", R"(;phaseRegExp .*;\[regular expression\])",
                              R"(;phaseWasm .*;\[WebAssembly\])"}) {
      EXPECT_GT(rounds.count(stack), 0) << stack << rounds;
    }
    EXPECT_THAT(run_hotline({"report", "--by", "activity", profile}).out,
                ::testing::AllOf(HasSubstr("[garbage collection]"), HasSubstr("[JIT compiler]"),
                                 HasSubstr("[compiling]")));
  }
  EXPECT_EQ(threads, GetParam().has_worker ? 2 : 1) << result.out;
  EXPECT_THAT(result.err, ContainsRegex(R"(known\.js:[0-9]+)"));
}

class MovingCollector : public ::testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(, MovingCollector, ::testing::Values(kOldestNode, kNewestNode),
                         [](const auto& info) { return info.param.substr(info.param.find('-') + 1); });

TEST_P(MovingCollector, NeverLendsAFunctionAnothersName) {
  const std::string node = node_of(GetParam());
  if (node.empty()) GTEST_SKIP() << GetParam() << " is not installed; see ./dev runtimes";
  const Scratch scratch;
  const RacesAProcess racing;
  const Result result =
      run_hotline({"record", "-F", "2999", "--", node, "--expose-gc", "--compact-on-every-full-gc",
                   source_path("tests/v8/programs/churn.js"), "1"},
                  {.directory = scratch.path()});
  ASSERT_EQ(result.status, 0) << result.err;
  const Stacks pairs = Stacks(scratch.path("profile.hotline")).matching(R"(;caller\d+;callee\d+)");
  int64_t wrong = 0;
  for (const auto& [stack, count] : pairs.lines()) {
    int caller = 0;
    int callee = 0;
    ASSERT_TRUE(RE2::PartialMatch(stack, R"(;caller(\d+);callee(\d+))", &caller, &callee));
    if (caller != callee) wrong += count;
  }
  EXPECT_GT(pairs.total(), 50);
  EXPECT_LE(wrong, 2 + pairs.total() / 200) << pairs;
}

}  // namespace
}  // namespace hotline::testing
