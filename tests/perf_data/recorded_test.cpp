#include <gmock/gmock.h>

#include "support/paths.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

constexpr const char* kSplit = "tests/perf_data/programs/split.c";

// Files that the real perf writes.
class PerfRecord : public ::testing::Test {
 protected:
  void SetUp() override {
    if (find_program("perf").empty() || shell("perf record -qN -e cpu-clock -o probe true").status != 0) {
      GTEST_SKIP() << "perf cannot record here";
    }
  }

  Result shell(const std::string& script) const { return run({"sh", "-c", script}, in_scratch_); }
  void record(const std::string& options, const Arguments& flags = {}) const {
    scratch_.compile(kSplit, "split", flags);
    // perf's cache would link the C library, whose status then changes under the other tests.
    const Result result = shell("perf record -qN -F 4000 -m 4M " + options + " ./split > out");
    ASSERT_EQ(result.status, 0) << result.err;
  }
  bool tells_generations() const { return shell("lsattr -v split").status == 0; }
  Result hotline(const Arguments& arguments) const { return run_hotline(arguments, in_scratch_); }

  static void expect_known_split(const Stacks& stacks) {
    EXPECT_NEAR(stacks.share(";main;heavy;spin"), 75, 7) << stacks;
    EXPECT_NEAR(stacks.share(";main;light;spin"), 25, 7) << stacks;
  }

  const Scratch scratch_;
  const std::string data_ = scratch_.path("perf.data");
  const RunOptions in_scratch_{.directory = scratch_.path(), .environment = {{"HOME", scratch_.path()}}};
};

TEST_F(PerfRecord, DwarfStacksAreUnwound) {
  record("-e cpu-clock --call-graph dwarf");
  const Stacks stacks(data_);
  expect_known_split(stacks);
  EXPECT_GT(stacks.share("^_start;"), 98) << stacks;
  EXPECT_EQ(std::to_string(stacks.total()) + "\n", shell("perf script -G -F tid | wc -l").out);
  const std::string line = std::to_string(line_of(kSplit, "spin(30000"));
  EXPECT_NEAR(Stacks(data_, {"--by", "line"}).share("heavy \\(.*split.c:" + line + "\\);spin"), 75, 7);
}

TEST_F(PerfRecord, CallChainsAreNamed) {
  record("-e cpu-clock -g", {"-fno-omit-frame-pointer"});
  expect_known_split(Stacks(data_));
}

TEST_F(PerfRecord, CompressedFileIsRead) {
  record("-e cpu-clock --call-graph dwarf -z");
  expect_known_split(Stacks(data_));
}

TEST_F(PerfRecord, PipeIsRead) {
  record("-e cpu-clock --call-graph dwarf -o -");
  expect_known_split(Stacks(scratch_.path("out")));
  const Result piped = shell("cat out | " + hotline_command({})[0] + " report -");
  EXPECT_THAT(piped.out, HasSubstr("spin"));
}

TEST_F(PerfRecord, SamplesWithoutStacksAreNotCalledComplete) {
  record("-e cpu-clock");
  EXPECT_NEAR(Stacks(data_).share("^\\[truncated: callers were not recorded\\];heavy;spin$"), 75, 7);
}

TEST_F(PerfRecord, OneEventIsShownAndTheOthersAreNamed) {
  record("-e cpu-clock,page-faults/period=1/");
  const Result report = hotline({"report", "perf.data"});
  EXPECT_THAT(report.out + report.err, HasSubstr("the file also has page-faults/period=1/"));
  const Stacks faults(data_, {"--event", "page-faults"});
  // By perf's own count: on a busy machine any instruction may fault, and a period may be missed.
  const auto by_perf = [&](const std::string& event, const std::string& amount) {
    return std::stoll(shell("perf script -F event,period | awk '/" + event + "/ {sum += " + amount +
                            "} END {printf \"%.0f\", sum}'")
                          .out);
  };
  EXPECT_GT(faults.total(), 20);
  EXPECT_EQ(faults.total(), by_perf("page-faults", "1"));
  EXPECT_EQ(Stacks(data_).total(), by_perf("cpu-clock", "1"));
  EXPECT_EQ(Stacks(data_, {"--event", "cpu-clock=period"}).total(), by_perf("cpu-clock", "$1"));
  const Result missing = hotline({"report", "perf.data", "--event", "cycles"});
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(missing.err, HasSubstr("it has no event 'cycles', only cpu-clock"));
}

TEST_F(PerfRecord, RebuiltProgramIsNamedFromPerfsCacheOrNotAtAll) {
  record("-e cpu-clock");
  shell("perf buildid-cache --add split");
  scratch_.compile(kSplit, "split", {"-Dheavy=renamed"});
  const auto folded = [&] { return hotline({"export", "perf.data", "--format", "folded"}).out; };
  EXPECT_THAT(folded(), HasSubstr("heavy;spin"));
  shell("rm -r .debug");
  EXPECT_THAT(folded(), HasSubstr("[unknown: split+0x"));
  EXPECT_THAT(folded(), ::testing::Not(HasSubstr(";spin")));
}

TEST_F(PerfRecord, ProgramOverwrittenWithoutABuildIdIsNotNamed) {
  record("-e cpu-clock --no-buildid");
  EXPECT_GT(Stacks(data_).share("heavy"), 60);
  scratch_.compile(kSplit, "other", {"-Dheavy=renamed"});
  shell("cat other > split");
  EXPECT_EQ(Stacks(data_).count("heavy|renamed"), 0);
}

TEST_F(PerfRecord, ACopyOfTheFileIsNotNamedFromALaterBuild) {
  record("-e cpu-clock --no-buildid");
  if (!tells_generations()) GTEST_SKIP() << "this file system has no inode generations";
  scratch_.compile(kSplit, "split", {"-Dheavy=renamed"});
  shell("cp perf.data copy");
  EXPECT_EQ(Stacks(scratch_.path("copy")).count("heavy|renamed"), 0);
}

TEST_F(PerfRecord, AProgramThatALaterRunHasCachedKeepsItsNames) {
  record("-e cpu-clock --no-buildid");
  if (!tells_generations()) GTEST_SKIP() << "this file system has no inode generations";
  shell("perf buildid-cache --add split");
  EXPECT_GT(Stacks(data_).share("heavy"), 60);
}

TEST_F(PerfRecord, SamplesOfOtherPeriodsAreScaledAndNotMerged) {
  record("-e page-faults/period=1/ -o fine");
  record("-e page-faults/period=4/ -o coarse");
  EXPECT_THAT(hotline({"diff", "coarse", "fine"}).out, HasSubstr("old samples are multiplied by 4"));
  EXPECT_THAT(hotline({"report", "coarse", "fine"}).err, HasSubstr("sampled at another rate"));
}

TEST_F(PerfRecord, AGroupsCountersAreNotShownAsEmpty) {
  record("-e '{cpu-clock,page-faults}:S'");
  EXPECT_GT(Stacks(data_).share("heavy"), 60);
  EXPECT_THAT(hotline({"report", "perf.data", "--event", "page-faults"}).err,
              HasSubstr("no samples of its own"));
}

TEST_F(PerfRecord, KernelFunctionsHaveTheNamesThatPerfGives) {
  if (!is_root()) GTEST_SKIP() << "kernel frames need root";
  shell("perf record -qN -F 4000 -e cpu-clock:k dd if=/dev/urandom of=/dev/null bs=1M count=30");
  const std::string top =
      shell(
          "perf script -F ip,sym | awk '{print $2}' | cut -d. -f1 | sort | uniq -c | sort -rn | "
          "awk 'NR == 1 {printf \";%s %s\\n\", $2, $1}'")
          .out;
  ASSERT_THAT(top, ::testing::StartsWith(";"));
  EXPECT_THAT(hotline({"export", "perf.data", "--format", "folded"}).out, HasSubstr(top));
}

}  // namespace
}  // namespace hotline::testing
