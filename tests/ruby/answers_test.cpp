#include <fmt/core.h>
#include <re2/re2.h>

#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "formats/open.h"
#include "ruby_support.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

// Where some samples stand for several, they count as fewer independent ones.
double independent_part(const std::string& profile) {
  double sum = 0;
  double squares = 0;
  for (const Sample& sample : open_profiles({profile}).profile.samples) {
    sum += static_cast<double>(sample.weight);
    squares += static_cast<double>(sample.weight * sample.weight);
  }
  return sum / squares;
}

// Five standard deviations, in points, and one point for what the workload cannot count.
double room_for(double percent, double samples) {
  return 1 + 5 * std::sqrt(percent * (100 - percent) / samples);
}

// The weight of the calls between known.rb's methods that its comments do not list. A block counts as its
// method.
int64_t impossible_calls(const Stacks& stacks, const nlohmann::json& callers) {
  const RE2 frame(R"(Known[#.]([^ ]+) \([^;]*known.rb:(\d+)\))");
  int64_t impossible = 0;
  for (const auto& [stack, weight] : stacks.lines()) {
    re2::StringPiece rest(stack);
    std::string caller;
    std::string callee;
    for (int line = 0, call_line = 0; RE2::FindAndConsume(&rest, frame, &callee, &line);
         caller = callee, call_line = line) {
      if (caller.empty() || caller == callee || !callers.contains(callee)) continue;
      const auto lines = callers[callee].value(caller, std::vector<int>{});
      if (std::ranges::count(lines, call_line) == 0) impossible += weight;
    }
  }
  return impossible;
}

TEST_P(OldestAndNewestRuby, GivesTheKnownSharesCallsAndLines) {
  for (const bool ordinary_user : {false, true}) {
    if (!ordinary_user && !is_root()) continue;
    SCOPED_TRACE(ordinary_user ? "an ordinary user" : "root");
    const auto known = nlohmann::json::parse(
        record({"known.rb", "1.5"}, {.record_options = {"-F", "1999"}, .ordinary_user = ordinary_user}).out);
    const Stacks all = stacks();
    const double part = independent_part(profile());
    const Stacks phases =
        all.matching("Known#(spin|squeeze|consume|order|calls|fibers|initialize|second_thread) ");
    ASSERT_GT(phases.total(), 50) << all;
    for (const auto& [phase, share] : known["share"].items()) {
      const double expected = 100 * share.get<double>();
      EXPECT_NEAR(phases.share(phase == "fibers" ? "Known#(fibers|initialize) " : "Known#" + phase + " "),
                  expected, room_for(expected, static_cast<double>(phases.total()) * part))
          << phase;
    }
    EXPECT_EQ(impossible_calls(all, known["callers"]), 0) << all;
    EXPECT_EQ(phases.count(R"(\[truncated|\[unknown: Ruby)"), 0)
        << phases.matching(R"(\[truncated|\[unknown: Ruby)");

    const Stacks weighted = all.matching(
        fmt::format("{}|{}", ruby_line("known.rb", "weight 1"), ruby_line("known.rb", "weight 3")));
    ASSERT_GT(weighted.total(), 0);
    // Each line also loads and stores x, which is not in its weight.
    EXPECT_NEAR(weighted.share(ruby_line("known.rb", "weight 3")), 74,
                3 + room_for(74, static_cast<double>(weighted.total()) * part));
  }
}

TEST_P(OldestAndNewestRuby, TellsWhatEachThreadWaitsFor) {
  for (const bool ordinary_user : {false, true}) {
    if (!ordinary_user && !is_root()) continue;
    SCOPED_TRACE(ordinary_user ? "an ordinary user" : "root");
    record({"waits.rb"}, {.record_options = {"--wall"}, .ordinary_user = ordinary_user});
    const auto longest_wait = [&](const std::string& method) -> std::string {
      const Result report = run_hotline({"report", profile(), "--by", "wait", "--json", "--focus", method});
      const auto table = nlohmann::json::parse(report.out);
      for (const auto& row : table["rows"]) {
        if (row["name"] != "running" && row["name"] != "cpu") return row["name"];
      }
      return "";
    };
    EXPECT_EQ(longest_wait("compete"), "gil");
    EXPECT_EQ(longest_wait("wait_for_time"), "sleep");
    EXPECT_EQ(longest_wait("wait_for_lock"), "lock");
    EXPECT_EQ(longest_wait("wait_for_pipe"), "pipe");
  }
}

TEST_P(OldestAndNewestRuby, TheFirstScreenChargesGemsAndTheLibraryToTheUsersLines) {
  const std::string gem = "vendor/bundle/ruby/gems/slow-1.2.0/lib/";
  std::filesystem::create_directories(scratch.path(gem));
  scratch.write(gem + "slow.rb", "module Slow\n  def self.work(n = 20_000) = (n -= 1 while n > 0)\nend\n");
  const Result result = run_hotline({"record", "-F", "999", "--", ruby, "--disable-gems", "app.rb"},
                                    {.directory = scratch.path(), .ordinary_user = true});
  EXPECT_THAT(result.err,
              ContainsRegex(fmt::format("app.rb:{} +<main> → Slow.work[\n ]+Slow.work # uses the gem",
                                        line_of("tests/ruby/programs/app.rb", "# uses the gem"))));
  EXPECT_THAT(result.err, ContainsRegex("<main> → Shellwords.shellsplit"));
  EXPECT_THAT(result.err, HasSubstr("taken as own code: ./;"));
}

}  // namespace
}  // namespace hotline::testing
