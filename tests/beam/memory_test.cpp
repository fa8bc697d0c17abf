#include <gmock/gmock.h>
#include <re2/re2.h>

#include <csignal>
#include <random>

#include "base/error.h"
#include "otp.h"
#include "runtimes/beam/memory/rests.h"
#include "support/breakpoints.h"
#include "support/deny_perf.h"
#include "support/racing.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kIsArmed = "Erlang's bytes are known by process";

double said_by_vm(const std::string& output, const std::string& name) {
  double number = 0;
  EXPECT_TRUE(RE2::PartialMatch(output, "(?m)^" + name + R"( (\d+))", &number)) << name << " in " << output;
  return number;
}

class ErlangMemory : public OtpTest, public ::testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    use_release(GetParam());
    if (!IsSkipped()) prepare("memory.erl");
  }

  Arguments workload(const Arguments& arguments) const {
    return erl(Arguments{"+S", "2", "+sbwt", "none", "+sbwtdcpu", "none", "-run", "memory"} + arguments);
  }
  double amount(const std::string& measure, const std::string& task) const {
    return static_cast<double>(stacks_of(task, {"--event", measure}).total());
  }

  // Few enough collections that the breakpoints never rest.
  void expect_each_kind_of_allocation(const Arguments& options = {}) {
    const Arguments kinds{"small", "large", "growing", "yielding", "brief", "late", "sleepy"};
    Child recorder(hotline_command(Arguments{"record", "--alloc"} + options + Arguments{"--"} +
                                   workload(Arguments{"allocate", "15"} + kinds)),
                   options_);
    recorder.wait_for("ready");
    recorder.wait_for(kIsArmed);
    scratch_.write("start", "");
    // Names die with their node.
    ASSERT_TRUE(eventually([&] {
      return run_hotline({"report", profile(), "--event", "alloc", "--by", "task", "--json"})
                 .out.find("sleepy") != std::string::npos;
    }));
    recorder.wait_for("done");
    scratch_.write("stop", "");
    const Result result = recorder.finish();
    ASSERT_EQ(result.status, 0) << result.err;
    for (const std::string& kind : kinds)
      EXPECT_NEAR(amount("alloc", kind) / said_by_vm(result.out, kind), 1, 0.06) << kind << "\n"
                                                                                 << result.err;
    EXPECT_THAT(result.err, ContainsRegex(R"(MB +large +<0\.[0-9]+\.0>)"));
    EXPECT_THAT(run_hotline({"report", profile(), "-n", "9"}).out,
                ContainsRegex("MB +memory:brief/1 +15 processes"));
    // A heap that lived for a moment is seen at its collections.
    EXPECT_GE(amount("heap", "large"), 200'000 * 8);
  }

  RacesAProcess racing_;
};

class EveryReleasesMemory : public ErlangMemory {};
class DebiansMemory : public ErlangMemory {};
class NewestMemory : public ErlangMemory {};

INSTANTIATE_TEST_SUITE_P(Otp, EveryReleasesMemory, ::testing::Range(25, 30),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Otp, DebiansMemory, ::testing::Values(kDebianOtp),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Otp, NewestMemory, ::testing::Values(29), ::testing::PrintToStringParamName());

TEST_P(EveryReleasesMemory, BytesByProcessAreTheVmsOwn) {
  const RacesAProcess racing(RacesAProcess::LostUnder::tsan);
  if (const std::string why = why_no_breakpoints(); !why.empty()) GTEST_SKIP() << why;
  options_.ordinary_user = GetParam() % 2 == 0;
  expect_each_kind_of_allocation();
  const Stacks all(profile(), {"--event", "alloc"});
  EXPECT_EQ(all.count(R"((^|;)memory:)"), 0) << "a function is blamed: " << all;
}

TEST_P(EveryReleasesMemory, HeapsAndQueuesAreTheVmsOwnWithoutPerfEvents) {
  if (yama_forbids_attaching()) GTEST_SKIP() << "Yama forbids it";
  options_.ordinary_user = true;
  const Child node(workload({"hold"}), options_);
  node.wait_for("ready");
  options_.before_exec = deny_perf_events;
  const std::string answer = record({"--alloc", "-p", node.pid_text(), "-d", "0.2"}).err;

  EXPECT_EQ(amount("heap", "hoarder"), said_by_vm(node.out(), "hoarder"));
  std::string pid;
  ASSERT_TRUE(RE2::PartialMatch(node.out(), R"(unnamed \d+ (\S+))", &pid));
  EXPECT_EQ(amount("heap", pid), said_by_vm(node.out(), "unnamed"));
  EXPECT_EQ(amount("queue", "picky"), 7000);
  EXPECT_EQ(amount("queue", "stuck"), 9000);
  // Of 2,000 alike, fewer than 100 have rows.
  EXPECT_NEAR(amount("heap", "other processes") / said_by_vm(node.out(), "crowd"), 1, 0.05);
  EXPECT_THAT(answer, ContainsRegex("MB +- +hoarder .*B +9000 +stuck .*B +7000 +picky "));
  EXPECT_THAT(answer, HasSubstr("memory is not measured"));
}

TEST_P(DebiansMemory, TheTotalHoldsWhileBreakpointsRest) {
  if (const std::string why = why_no_breakpoints(); !why.empty()) GTEST_SKIP() << why;
  if (!is_root() && yama_forbids_attaching()) GTEST_SKIP() << "Yama forbids it";
  const Child node(workload({"allocate", "10000", "dense"}), options_);
  node.wait_for("ready");
  Child recorder(hotline_command({"record", "--alloc", "-p", node.pid_text()}), options_);
  recorder.wait_for(kIsArmed);
  scratch_.write("start", "");
  node.wait_for("done");
  recorder.signal(SIGINT);
  const Result result = recorder.finish();
  EXPECT_THAT(result.err, HasSubstr("shares of bytes are estimates"));
  EXPECT_NEAR(amount("alloc", "dense|not sampled") / said_by_vm(node.out(), "dense"), 1, 0.06) << result.err;
}

TEST_P(DebiansMemory, TopShowsProcessesHeapsAndQueues) {
  if (!is_root() && yama_forbids_attaching()) GTEST_SKIP() << "Yama forbids it";
  const Child holding(workload({"hold"}), options_);
  const Child allocating(workload({"allocate", "15", "small"}), options_);
  holding.wait_for("ready");
  allocating.wait_for("ready");
  Child top(hotline_command({"top", "--alloc", "-p", holding.pid_text() + "," + allocating.pid_text()}),
            options_);
  top.wait_for("9000  stuck");
  if (why_no_breakpoints().empty()) {
    scratch_.write("start", "");
    allocating.wait_for("done");
    top.wait_for("MB  small");
  }
  // They are those of now, and do not add up from one table to the next.
  const size_t seen = top.out().size();
  ASSERT_TRUE(eventually([&] { return top.out().find("stuck", seen) != std::string::npos; }));
  EXPECT_THAT(top.out(), Not(HasSubstr("18000  stuck")));
}

TEST_P(NewestMemory, AReplayGivesTheSame) {
  if (const std::string why = why_no_breakpoints(); !why.empty()) GTEST_SKIP() << why;
  expect_each_kind_of_allocation({"--freeze", "run.frozen"});
  for (const char* measure : {"alloc", "heap"}) {
    const Arguments options{"--event", measure, "--task", "large"};
    EXPECT_EQ(Stacks(scratch_.path("run.frozen"), options).lines(), Stacks(profile(), options).lines());
  }
}

// Two processes take turns on a scheduler. One collects 30 times as often, and as many bytes.
TEST(ErlangRests, WindowsStandForWhatWasNotSeen) {
  constexpr uint64_t kBytes[] = {2000, 60'000};
  std::mt19937 random(1);
  beam::CollectionCounts counts{5, 7};
  beam::Rests rests(counts);
  double truth[2] = {};
  double charged[2] = {};
  std::array<double, 2> earlier{};
  for (int span = 0; span < 2000; ++span) {
    std::array<double, 2> window{};
    for (int collection = -1000; collection < 50; ++collection) {
      const size_t who = random() % 31 == 0 ? 1 : 0;
      if (collection >= 0) rests.on_collection(counts, kBytes[who]);
      if (collection >= 0) window[who] += static_cast<double>(kBytes[who]);
      truth[who] += static_cast<double>(kBytes[who]);
      counts = {counts.reclaimed_words + kBytes[who] / 8, counts.collections + 1};
    }
    const beam::Rests::Extra extra = rests.end_window();
    for (const size_t who : {0, 1})
      charged[who] += earlier[who] * extra.earlier + window[who] * (1 + extra.latest);
    earlier = window;
  }
  const double all = charged[0] + charged[1] + rests.take_unexplained();
  EXPECT_NEAR(all / (truth[0] + truth[1]), 1, 0.001);
  EXPECT_NEAR(charged[1] / all, truth[1] / (truth[0] + truth[1]), 0.03);
}

TEST(ErlangRests, OneLargeCollectionDoesNotStandForManySmallOnes) {
  beam::Rests rests({});
  rests.on_collection({0, 0}, 800);
  rests.on_collection({100, 1}, 800);
  EXPECT_EQ(rests.end_window().latest, 0);
  rests.on_collection({100'200, 1002}, 800'000);
  EXPECT_LE(rests.end_window().latest, 1);
}

TEST(ErlangRests, WhatDoesNotCountIsNotBelieved) {
  beam::Rests rests({});
  for (uint64_t hit = 1; hit < 100; ++hit) rests.on_collection({hit * 4096, hit * 4096}, 800);
  EXPECT_EQ(rests.end_window().latest, 0);
  EXPECT_EQ(rests.end_rest({1 << 30, 1 << 30}), 0);
  EXPECT_EQ(rests.take_unexplained(), 0);
}

}  // namespace
}  // namespace hotline::testing
