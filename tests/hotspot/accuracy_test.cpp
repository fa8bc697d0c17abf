#include <fmt/core.h>

#include <csignal>
#include <map>

#include "hotspot/jdk_test.h"
#include "java/bytecode.h"
#include "support/racing.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr double kPoints = 6;

void expect_known_lines(const Stacks& by_line, const std::string& method) {
  const Stacks loop = by_line.matching(R"(Splits\.)" + method + R"( [^;]*$)");
  ASSERT_GT(loop.total(), 500) << by_line;
  for (const int share : {30, 10, 60}) {
    const std::string marker = method + ": " + std::to_string(share) + "%";
    EXPECT_NEAR(loop.share(at_line("Splits", marker)), share, kPoints) << loop;
  }
}

// The share of samples in `function` whose innermost frame is of each kind.
std::map<FrameKind, double> kinds_in(const Profile& profile, const std::string& function, bool inlined) {
  std::map<FrameKind, double> shares;
  double total = 0;
  for (const Sample& sample : profile.samples) {
    const Frame& frame = profile[profile[sample.stack].location].frames.front();
    if (profile[profile[frame.function].name] != function) continue;
    ++total;
    if (frame.inlined == inlined) ++shares[frame.kind];
  }
  for (auto& [kind, share] : shares) share = 100 * share / total;
  return shares;
}

TEST_P(EachJdk, SplitsTimeBetweenInlinedMethodsAndBetweenLines) {
  const RacesAProcess racing;
  const Result result = record(java("Splits", {"methods=700", "lines=700"}), {"-F", "5000"});
  EXPECT_THAT(result.err, Not(HasSubstr("charged to its caller")));
  const Stacks loop = stacks().matching(R"(Splits\.main;.*Splits\.methods)");
  EXPECT_NEAR(loop.share(R"(methods;Splits\.three;Splits\.step)"), 75, kPoints) << loop;
  EXPECT_NEAR(loop.share(R"(methods;Splits\.one;Splits\.step)"), 25, kPoints) << loop;
  EXPECT_GT(kinds_in(profile(), "Splits.step", true)[FrameKind::c2], 90);
  expect_known_lines(stacks({"--by", "line"}), "lines");
}

TEST_P(EachJdk, SplitsTimeBetweenInterpretedLines) {
  record(java("Splits", {"loops=700"}, {"-Xint"}), {"-F", "2500"});
  expect_known_lines(stacks({"--by", "line"}), "loops");
  EXPECT_EQ(kinds_in(profile(), "Splits.loops", false)[FrameKind::interpreted], 100);
}

// The experiment that settles which debug record a sample belongs to. The timer interrupts after the
// division, at the address of the division's own record. Taking the record before that address would
// blame the line before, and taking the first one beyond it the line after.
TEST_P(EachJdk, ASampleBelongsToTheFirstRecordAtOrAfterIt) {
  record(java("Splits", {"skid=400"}), {"-F", "2500"});
  const Stacks loop = stacks({"--by", "line"}).matching(R"(Splits\.skid .*:\d+\)$)");
  EXPECT_GT(loop.share(at_line("Splits", "// the division")), 55) << loop;
  const Result opcodes =
      run_hotline({"report", recording(), "--by", "opcode", "--focus", "Splits.skid", "--json"});
  EXPECT_THAT(opcodes.out.substr(opcodes.out.find("\"name\""), 16), HasSubstr("ddiv")) << opcodes.out;
}

TEST_P(EachJdk, AWaitForAMonitorBelongsToTheSynchronizedLine) {
  const RacesAProcess racing(RacesAProcess::LostUnder::tsan);
  const std::string only = "-XX:CompileOnly=Monitor::hold";
  for (const Arguments& tier : {Arguments{"-Xint"},
                                {"-Xcomp", only, "-XX:TieredStopAtLevel=1"},
                                {"-Xcomp", only, "-XX:-TieredCompilation"}}) {
    record(java("Monitor", {}, tier), {"--wall"});
    const Stacks hold = stacks({"--by", "line"}).matching(R"(Monitor\.hold)");
    EXPECT_GT(hold.share(at_line("Monitor", "// waits")), 50) << tier.back() << hold;
    EXPECT_LT(hold.share(at_line("Monitor", "// next")), 1) << tier.back() << hold;
  }
}

TEST_P(EachJdk, AnInterpretedSampleHasTheInstructionOfItsHandler) {
  record(java("Splits", {"loops=400"}, {"-Xint"}), {"-F", "2500"});
  const Profile read = profile();
  int checked = 0;
  for (const Sample& sample : read.samples) {
    const Frame& frame = read[read[sample.stack].location].frames.front();
    if (read[read[frame.function].name] != "Splits.loops" || !java::opcode_named(read[frame.handler]))
      continue;
    ++checked;
    ASSERT_EQ(read[frame.opcode], read[frame.handler]);
  }
  EXPECT_GT(checked, 300);
}

// C1 keeps positions only for calls, branches and what may throw: here, the inlined loop's branch.
TEST_F(JdkTest, KnowsCodeOfTheQuickCompiler) {
  record(java("Churn", {"300"}, {"-XX:TieredStopAtLevel=1", "-XX:C1MaxInlineSize=100"}));
  const Profile read = profile();
  EXPECT_GT(kinds_in(read, "Churn$Red.inner", true)[FrameKind::c1], 50) << stacks().matching("inner");
}

TEST_F(JdkTest, AThreadThatIsRenamedLateKeepsAWholeName) {
  record(java("Renamed", {}));
  EXPECT_GT(stacks({"--by", "thread"}).count("^a-much-longer-second-name"), 500);
}

void expect_no_lent_names(const Stacks& all) {
  const Stacks work = all.matching(R"(Churn\$(Red|Green|Blue))");
  EXPECT_GT(work.count(R"(Churn\.main;.*;Churn\.via)"), 100) << all;
  for (const std::string colour : {"Red", "Green", "Blue"}) {
    for (const std::string other : {"Red", "Green", "Blue"}) {
      if (other == colour) continue;
      const Stacks impossible = work.matching(fmt::format("{}.*{}", colour, other));
      EXPECT_EQ(impossible.total(), 0) << impossible;
    }
  }
  const Stacks inner = work.matching(R"(\.inner)").matching(R"(Churn\.main)");
  EXPECT_GT(inner.total(), 0) << work;
  EXPECT_EQ(inner.count(R"((applyAsLong|\]);Churn\$\w+\.inner)"), inner.total()) << inner;
}

const Arguments kCrampedJvm{"-XX:ReservedCodeCacheSize=3m", "-Xmx32m", "-XX:+UseSerialGC"};

TEST_P(EachJdk, ReplacedCodeAndUnloadedClassesLendNoNames) {
  const Result result = record(java("Churn", {"600"}, kCrampedJvm), {"-F", "2000"});
  EXPECT_GT(std::stoi(result.out.substr(result.out.find("unloaded ") + 9)), 30);
  expect_no_lent_names(stacks());
  EXPECT_GT(stacks().matching(R"(Churn\$)").complete_share(), 95) << stacks();
}

TEST_P(EachJdk, RedefinedMethodsLendNoNames) {
  const RacesAProcess racing;
  scratch_.write("manifest",
                 "Premain-Class: Redefined\nCan-Redefine-Classes: true\nCan-Retransform-Classes: true\n");
  ASSERT_EQ(run({tool("jar"), "cfm", "agent.jar", "manifest"}, {.directory = scratch_.path()}).status, 0);
  record(java("Redefined", {}, {"-Xint", "-javaagent:agent.jar"}));
  const Stacks work = stacks().matching(R"(Redefined\.lambda[^;]*;)");
  ASSERT_GT(work.total(), 200) << stacks();
  EXPECT_EQ(work.count(R"(outer;.*outer|inner;.*Patient|lambda[^;]*;[^;]*inner)"), 0) << work;
  EXPECT_LT(work.share("was gone"), 5) << work;
}

// The recorder is held up again and again, so that addresses are reused before it comes to read them.
TEST_P(EachJdk, ALateRecorderLendsNoNames) {
  Arguments command{"record", "-o", recording(), "-F", "1200", "--"};
  for (const std::string& each : java("Churn", {"800"}, kCrampedJvm)) command.push_back(each);
  Child recorder(hotline_command(command));
  recorder.wait_for("running");
  while (recorder.out().find("unloaded") == std::string::npos) {
    recorder.signal(SIGSTOP);
    usleep(80'000);
    recorder.signal(SIGCONT);
    usleep(80'000);
  }
  ASSERT_EQ(recorder.finish().status, 0);
  expect_no_lent_names(stacks());
  EXPECT_GT(stacks().count("was gone before it could be read"), 0) << stacks();
}

}  // namespace
}  // namespace hotline::testing
