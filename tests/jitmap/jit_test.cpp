#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>

#include "support/node.h"
#include "support/paths.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

constexpr const char* kScript = "tests/jitmap/programs/split.js";

class Jit : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove("/tmp/perf-" + pid_ + ".map"); }

  Arguments toy(const std::string& mode, const std::string& name = "toy") const {
    return {scratch_.compile("tests/jitmap/programs/toy_jit.c", name), mode};
  }

  // Each program prints its pid first.
  Result record_with(Arguments recorder, const Arguments& command) {
    recorder.insert(recorder.end(), {"-o", profile_, "--"});
    recorder.insert(recorder.end(), command.begin(), command.end());
    Result result = run(recorder, {.directory = scratch_.path(), .environment = {{"HOME", scratch_.path()}}});
    pid_ = result.out.substr(0, result.out.find_first_of(" \n"));
    return result;
  }
  Result record(const Arguments& command) { return record_with(hotline_command({"record"}), command); }
  bool perf_record(const Arguments& command, const std::string& clock = "mono") {
    return !find_program("perf").empty() &&
           record_with({"perf", "record", "-N", "-F", "999", "-e", "cpu-clock", "--call-graph", "dwarf,32768",
                        "-m", "4M", "-k", clock},
                       command)
                   .status == 0;
  }

  void expect_toy_lines() const {
    const Stacks stacks(profile_, {"--by", "line"});
    EXPECT_NEAR(stacks.share(R"(;run \(.*\);first \(toy.src:10\))"), 33, 6) << stacks;
    EXPECT_NEAR(stacks.share(R"(;run \(.*\);second \(toy.src:20\))"), 66, 6) << stacks;
  }
  void expect_script_split(bool with_lines) const {
    const Stacks stacks = Stacks(profile_, {"--by", "line"}).matching("heavy|light");
    const auto frame = [&](const std::string& name) {
      const std::string line = " \\(/.*split.js:" + std::to_string(line_of(kScript, "// in " + name)) + "\\)";
      return "node::Start.*;[^;]*" + name + " [^;]*split.js[:0-9]*" + (with_lines ? line : "");
    };
    EXPECT_GT(stacks.total(), 500);
    EXPECT_NEAR(stacks.share(frame("heavy")), 75, 8) << stacks;
    EXPECT_NEAR(stacks.share(frame("light")), 25, 8) << stacks;
  }

  const Scratch scratch_;
  const std::string profile_ = scratch_.path("profile");
  std::string pid_;
};

TEST_F(Jit, DumpFollowsReuseAndMoves) {
  record(toy("dump"));
  expect_toy_lines();
}

TEST_F(Jit, SamplesWaitForADumpThatIsWrittenAtExit) {
  record(toy("buffered"));
  expect_toy_lines();
}

TEST_F(Jit, SamplesThatWaitAreInTheFileMeanwhileAndAreNotCountedTwice) {
  const Arguments command = toy("held");
  Child recorder(hotline_command({"record", "-o", profile_, "--", command[0], command[1]}),
                 {.directory = scratch_.path()});
  recorder.wait_for("holding");
  pid_ = recorder.out().substr(0, recorder.out().find(' '));
  const std::string waiting = R"(;run;\[unknown: generated code that its JIT had not yet logged\])";
  // The toy has run for one and a half seconds of CPU time.
  ASSERT_TRUE(eventually([&] { return Stacks(profile_).count(waiting) > 1300; }));
  kill(std::stoi(pid_), SIGUSR1);
  recorder.finish();
  expect_toy_lines();
  EXPECT_EQ(Stacks(profile_).count(waiting), 0);
  EXPECT_NEAR(Stacks(profile_).total(), 1500, 150);
}

TEST_F(Jit, CodeThatWasNeverLoggedDoesNotTakeAnOlderName) {
  record(toy("killed"));
  const Stacks stacks(profile_);
  EXPECT_LE(stacks.share("run;first"), 27) << stacks;
  EXPECT_GE(stacks.share(R"(run;\[unknown: generated code\])"), 70) << stacks;
}

TEST_F(Jit, MapFollowsReuse) {
  record(toy("map"));
  const Stacks stacks(profile_);
  EXPECT_NEAR(stacks.share(";main;run;first"), 32, 8) << stacks;
  EXPECT_NEAR(stacks.share(";main;run;second"), 64, 8) << stacks;
}

TEST_F(Jit, ASampleAtTheEdgeOfAFunctionHasItsCaller) {
  record(toy("brief"));
  const Stacks stacks = Stacks(profile_).matching(";first");
  EXPECT_GT(stacks.total(), 30);
  EXPECT_EQ(stacks.count("^_start;.*;main;run_briefly;first"), stacks.total()) << stacks;
}

TEST_F(Jit, MapOfAnEarlierProcessIsNotUsed) {
  EXPECT_THAT(record(toy("stale")).err, HasSubstr(".map is not used: an earlier process left it"));
  EXPECT_GT(Stacks(profile_).share(R"(run;\[unknown: generated code\])"), 90);
}

TEST_F(Jit, MapOfAnotherUserIsNotUsed) {
  if (!is_root()) GTEST_SKIP() << "giving a file away needs root";
  EXPECT_THAT(record(toy("foreign")).err, HasSubstr(".map is not used: it belongs to another user (12345)"));
  EXPECT_GT(Stacks(profile_).share(R"(run;\[unknown: generated code\])"), 90);
}

TEST_F(Jit, AdviceIsNotForAJvmThatWasRefused) {
  const auto gives_advice = HasSubstr("have its runtime write a jitdump");
  EXPECT_THAT(record(toy("silent")).err, gives_advice);
  EXPECT_THAT(record(toy("silent", "libjvm.so")).err, ::testing::Not(gives_advice));
  EXPECT_GT(Stacks(profile_).share(R"(run;\[unknown: generated code\])"), 90);
}

TEST_F(Jit, PerfDataOfAJvmGetsItsOwnAdvice) {
  if (!perf_record(toy("silent", "libjvm.so"))) GTEST_SKIP() << "perf cannot record here";
  const Result report = run_hotline({"report", profile_});
  EXPECT_THAT(report.out + report.err, HasSubstr("perf.data has no names for Java and Erlang code"));
}

TEST_F(Jit, RunningProcessIsSymbolizedAndMapped) {
  const Child child(toy("wait"));
  pid_ = child.pid_text();
  child.wait_for("\n");
  const std::string address = child.out().substr(child.out().find("0x") + 2, 12);
  EXPECT_EQ(run_hotline({"symbolize", "-p", pid_, address}).out, "first\n??:0\n\n");
  EXPECT_EQ(run_hotline({"map", "-p", pid_}).out, address + " b first\n");
}

TEST_F(Jit, PerfDataIsNamedFromADump) {
  if (!perf_record(toy("dump"))) GTEST_SKIP() << "perf cannot record here";
  expect_toy_lines();
}

TEST_F(Jit, ReuseThatCannotBeDatedIsShownAsSuch) {
  for (const std::string mode : {"dump", "map"}) {
    if (!perf_record(toy(mode), "monotonic_raw")) GTEST_SKIP() << "perf cannot record here";
    const Stacks stacks(profile_);
    EXPECT_NEAR(stacks.share(R"(run;\[unknown: reused address: second or first\])"), 66, 6) << stacks;
    EXPECT_NEAR(stacks.share("run;second"), 33, 6) << stacks;
  }
}

TEST_F(Jit, PerfDataDoesNotUseAnEarlierProcessesMap) {
  if (!perf_record(toy("stale"))) GTEST_SKIP() << "perf cannot record here";
  EXPECT_GT(Stacks(profile_).share(R"(run;\[unknown: generated code\])"), 90);
}

class Node : public Jit {
 protected:
  void SetUp() override {
    if (find_program("node").empty()) GTEST_SKIP() << "node is not installed";
  }

  // As a JIT that Hotline does not know, so that only its logs can name its code.
  Arguments node(const std::string& option) const {
    const NodeCopy copy(scratch_, find_program("node"));
    copy.hide_layout();
    return copy.command + Arguments{option, "--no-turbo-inlining", source_path(kScript)};
  }
};

TEST_F(Node, PerfProfGivesLines) {
  record_with(hotline_command({"record", "-F", "2999"}), node("--perf-prof"));
  expect_script_split(true);
}

TEST_F(Node, PerfBasicProfGivesFunctions) {
  record_with(hotline_command({"record", "-F", "2999"}), node("--perf-basic-prof"));
  expect_script_split(false);
}

TEST_F(Node, PerfDataGetsLines) {
  if (!perf_record(node("--perf-prof"))) GTEST_SKIP() << "perf cannot record here";
  expect_script_split(true);
}

}  // namespace
}  // namespace hotline::testing
