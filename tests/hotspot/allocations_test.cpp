#include <fmt/core.h>

#include <csignal>
#include <fstream>

#include "base/error.h"
#include "hotspot/jdk_test.h"
#include "process/procfs.h"
#include "support/arguments.h"
#include "support/breakpoints.h"
#include "support/deny_perf.h"
#include "support/paths.h"
#include "support/racing.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

// Some 3,000 hits a gigabyte, so that a test stays within the allowance. ZGC has no larger buffers.
Arguments with_collector(const std::string& name) {
  return {"-Xmx200m", name == "Z" ? "-XX:TLABSize=256k" : "-XX:TLABSize=512k", "-XX:-ResizeTLAB",
          fmt::format("-XX:+Use{}GC", name)};
}

double allocated_by(const Result& workload) {
  return std::stod(workload.out.substr(workload.out.find("allocated ") + 10));
}

void expect_known_bytes(const Stacks& by_line, const Result& workload) {
  EXPECT_NEAR(static_cast<double>(by_line.total()) / allocated_by(workload), 1, 0.1) << by_line;
  const Stacks loop = by_line.matching(R"(Allocating\.allocate )");
  for (const int share : {40, 20, 30, 10})
    EXPECT_NEAR(loop.share(at_line("Allocating", fmt::format("// {}%", share)) + "$"), share, 6) << by_line;
}

class Allocations : public JdkTest {
 protected:
  void SetUp() override {
    JdkTest::SetUp();
    if (const std::string why = why_no_breakpoints(); !why.empty()) GTEST_SKIP() << why;
  }

  Stacks bytes() const { return stacks({"--event", "alloc", "--by", "line"}); }
  void open_gate() const { std::ofstream(scratch_.path("gate")).flush(); }

  void expect_only_time(const std::function<void()>& obstacle, const std::string& cause) {
    const Result result = record(java("Allocating", {"300", "1"}), {"--alloc", "--capture", "auto"},
                                 {.ordinary_user = true, .before_exec = obstacle});
    EXPECT_THAT(result.err, HasSubstr("a VM's memory is not measured, since " + cause));
    EXPECT_THAT(result.out, HasSubstr("allocated "));
    EXPECT_GT(stacks().total(), 0);
  }

  RacesAProcess racing_;
};

struct Case {
  int release;
  std::string collector;
  bool as_root = false;
};

class AllocationsOf : public Allocations, public ::testing::WithParamInterface<Case> {
 protected:
  int release() const override { return GetParam().release; }
};

INSTANTIATE_TEST_SUITE_P(Jdk, AllocationsOf,
                         ::testing::Values(Case{8, "G1", true}, Case{11, "Parallel"}, Case{17, "G1"},
                                           Case{17, "Parallel", true}, Case{21, "Serial"},
                                           Case{25, "Z", true}),
                         [](const auto& each) {
                           return fmt::format("{}_{}", each.param.collector, each.param.release);
                         });

TEST_P(AllocationsOf, AreSplitByLineAndByClass) {
  if (GetParam().as_root && !is_root()) GTEST_SKIP() << "bpf needs root";
  const Result result = record(java("Allocating", {"2500", "1"}, with_collector(GetParam().collector)),
                               {"--alloc", "--capture", GetParam().as_root ? "bpf" : "perf"},
                               {.ordinary_user = !GetParam().as_root});
  expect_known_bytes(bytes(), result);
  const Profile read = profile();
  const std::map<uint32_t, std::string> classes{
      {line_of("tests/hotspot/programs/Allocating.java", "// 40%"), "Allocating$Pair"},
      {line_of("tests/hotspot/programs/Allocating.java", "// 10%"), "int[]"}};
  int checked = 0;
  for (const Sample& sample : read.measures.at(0).samples) {
    StackId stack = sample.stack;
    while (read[stack].vm_frame) stack = read[stack].caller;
    const Frame& frame = read[read[stack].location].frames.front();
    const auto expected = classes.find(frame.line);
    if (read[read[frame.function].name] != "Allocating.allocate" || expected == classes.end()) continue;
    // Loading the class allocates on that line too.
    checked += read[sample.label] == expected->second ? 1 : -100;
  }
  EXPECT_GT(checked, 200);
}

class AllocationsOfJdk8 : public Allocations {
  int release() const override { return 8; }
};

// Unless the recorder was too late to change the flag, which it must then say.
TEST_F(AllocationsOfJdk8, IncludeThoseOfQuicklyCompiledCode) {
  const Result result = record(
      java("Allocating", {"1500", "1"}, with_collector("Parallel") + Arguments{"-XX:TieredStopAtLevel=1"}),
      {"--alloc"});
  if (result.err.find("FastTLABRefill") == std::string::npos) return expect_known_bytes(bytes(), result);
  EXPECT_GT(bytes().total(), 0);
  EXPECT_LT(static_cast<double>(bytes().total()), allocated_by(result));
}

// The threads begin after the breakpoints were set.
TEST_F(Allocations, OfARunningJvmAreMeasured) {
  Child jvm(java("Allocating", {"1250", "2", scratch_.path("gate")}, with_collector("Serial")));
  jvm.wait_for("ready");
  Child recorder(hotline_command({"record", "--alloc", "-o", recording(), "-p", jvm.pid_text()}));
  recorder.wait_for("recording with");
  open_gate();
  const Result workload = jvm.finish();
  EXPECT_EQ(recorder.finish().status, 0);
  const Stacks loop = bytes().matching(R"(Allocating\.allocate )");
  EXPECT_NEAR(loop.share(at_line("Allocating", "// 40%")), 40, 10) << loop;
  EXPECT_NEAR(static_cast<double>(bytes().total()) / allocated_by(workload), 1, 0.15) << bytes();
}

TEST_F(Allocations, TooManyToWatchAreFewerAndHeavier) {
  const Result result = record(java("Allocating", {"12000", "1"},
                                    {"-Xmx200m", "-XX:+UseSerialGC", "-XX:TLABSize=64k", "-XX:-ResizeTLAB"}),
                               {"--alloc"});
  EXPECT_NEAR(static_cast<double>(bytes().total()) / allocated_by(result), 1, 0.3) << bytes();
  EXPECT_LT(profile().measures.at(0).samples.size(), 12000 * 1000 / 64 / 4);
}

TEST_F(Allocations, StoppedAtByAKilledRecorderGoOn) {
  Child jvm(java("Allocating", {"4000", "2", scratch_.path("gate")}, with_collector("Serial")));
  jvm.wait_for("ready");
  Child recorder(
      hotline_command({"record", "--alloc", "--capture", "ptrace", "-o", recording(), "-p", jvm.pid_text()}));
  recorder.wait_for("recording with");
  const auto is_kept = [&] { return ProcessStatus::read(jvm.pid())->number("TracerPid") != 0; };
  ASSERT_TRUE(eventually(is_kept));
  // Job control works meanwhile.
  jvm.signal(SIGSTOP);
  ASSERT_TRUE(eventually([&] { return std::tolower(ThreadStat::read(jvm.pid())->state) == 't'; }));
  jvm.signal(SIGCONT);
  const uint32_t threads = ThreadStat::read(jvm.pid())->thread_count;
  open_gate();
  ASSERT_TRUE(eventually([&] { return ThreadStat::read(jvm.pid())->thread_count != threads; }));
  recorder.signal(SIGKILL);
  const Result workload = jvm.finish();
  EXPECT_EQ(workload.status, 0) << workload.err;
  EXPECT_GT(allocated_by(workload), 7.9e9);
}

TEST_F(Allocations, AreMeasuredAtPtraceStops) {
  const Result result =
      record(java("Allocating", {"600", "1"}, with_collector("Serial")), {"--alloc", "--capture", "ptrace"});
  const Stacks loop = bytes().matching(R"(Allocating\.allocate )");
  EXPECT_NEAR(loop.share(at_line("Allocating", "// 40%")), 40, 15) << bytes();
  EXPECT_THAT(result.out, HasSubstr("allocated "));
}

TEST_F(Allocations, NeedPerfEvents) { expect_only_time(deny_perf_events, "perf events are denied"); }

TEST_F(Allocations, NeedFreeDebugRegisters) {
  const auto take_all = [] {
    perf_event_attr attributes = as_breakpoint(PerfFeatures::idle_event(), 4096);
    attributes.remove_on_exec = 0;
    attributes.inherit = 1;
    for (int count = 0; count < 4; ++count) dup(open_perf_event(attributes, 0, -1).get());
  };
  expect_only_time(take_all, "its debug registers are in use");
}

}  // namespace
}  // namespace hotline::testing
