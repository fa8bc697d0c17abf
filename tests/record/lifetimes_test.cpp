// Mappings, threads and processes that change during a recording.

#include <csignal>

#include "record/ways.h"
#include "support/racing.h"

namespace hotline::testing {
namespace {

using Lifetimes = RecordingEachWay;
INSTANTIATE_TEST_SUITE_P(, Lifetimes, ::testing::Values(kBpf, kPerf, kPtraceByTimer), way_name);

TEST_P(Lifetimes, ForkAndExec) {
  const Stacks stacks =
      record({program("lifetimes", {"-no-pie"}), "fork-exec", program("split", {"-no-pie"}), "0.1"},
             {"--by", "process"});
  EXPECT_NEAR(stacks.share("^[^;]*lifetimes.*;main;in_fork"), 33, 8) << stacks;
  EXPECT_NEAR(stacks.share("^[^;]*lifetimes.*;main;before_exec"), 33, 8) << stacks;
  EXPECT_NEAR(stacks.share("^[^;]*split.*;main;run"), 33, 8) << stacks;
}

TEST_P(Lifetimes, ChildrenOfTenMilliseconds) {
  const RacesAProcess racing;
  // The tracer catches or misses a child as a whole, so the noise is that of their number.
  const Stacks stacks =
      record({"sh", "-c", "for round in 1 2 3 4; do $0 children; done", program("lifetimes")});
  EXPECT_GT(stacks.share("^_start;.*;main;short_child"), 70) << stacks;
  EXPECT_LT(stacks.share("unknown"), 3) << stacks.matching("unknown");
}

TEST_P(Lifetimes, MainThreadExitsFirst) {
  const Stacks stacks = sampled(record({program("lifetimes"), "main-exits", plugin("late")}));
  EXPECT_GT(stacks.share("start_thread;outlives_main"), 95) << stacks;
  EXPECT_NEAR(stacks.share("start_thread;outlives_main;plugin_run;late"), 50, 10) << stacks;
}

TEST_P(Lifetimes, AnotherLibraryAtTheSameAddress) {
  const Result result = try_record({"--", program("lifetimes"), "plugins", plugin("apple"), plugin("melon")});
  ASSERT_EQ(result.out, "same address\n");
  const Stacks stacks(file());
  EXPECT_GT(stacks.share("first_round;.*apple"), 35) << stacks;
  EXPECT_GT(stacks.share("second_round;.*melon"), 35) << stacks;
  EXPECT_EQ(stacks.count("first_round;.*melon|second_round;.*apple"), 0) << stacks;

  const Profile profile = read_profile();
  EXPECT_TRUE(std::ranges::any_of(profile.code_events, [&](const CodeEvent& event) {
    return event.unloaded && profile[profile[event.module].path].ends_with("apple.so");
  }));
}

TEST_P(Lifetimes, BinaryReplacedWhileItRuns) {
  const Stacks stacks = sampled(record({program("lifetimes"), "replace-self", program("split")}));
  EXPECT_GT(stacks.share("^_start;.*;main;after_deletion"), 95) << stacks;
}

TEST_P(Lifetimes, AttachedAfterItsFilesWereReplaced) {
  const std::string library = plugin("apple");
  const Child target({program("lifetimes"), "plugin-forever", library}, run_options());
  target.wait_for("started");
  std::rename(plugin("melon").c_str(), library.c_str());
  std::remove(scratch.path("lifetimes").c_str());
  ASSERT_EQ(try_record({"-d", "0.3", "-p", target.pid_text()}).status, 0);
  const Stacks stacks = sampled(Stacks(file()));
  EXPECT_GT(stacks.share("^_start;.*;main;plugin_run;apple"), 95) << stacks;
  EXPECT_EQ(stacks.count("melon"), 0) << stacks;
}

TEST_P(Lifetimes, ALibraryThatIsLoadedAndDeletedAtOnce) {
  Child recorder(record_command({"--", program("lifetimes"), "unpack", plugin("apple")}), run_options());
  EXPECT_TRUE(eventually([&] {
    return access(file().c_str(), R_OK) == 0 && Stacks(file()).count("^_start;.*;main;plugin_run;apple") > 0;
  })) << Stacks(file());
  EXPECT_EQ(Stacks(file()).count(R"(unknown: unpacked.so\+0x[0-9a-f]+\]$)"), 0);
}

TEST_P(Lifetimes, CodeThatIsMovedToAnonymousMemory) {
  const std::string moved = program("moved_text");
  const auto expect_names = [&] {
    const Stacks stacks(file(), {"--by", "line"});
    EXPECT_GT(stacks.count(R"(^_start;.*;main \(.*;work \([^;]*moved_text.c)"), 0) << stacks;
    EXPECT_EQ(stacks.count("generated code"), 0) << stacks;
  };
  Child recorder(record_command({"--", moved}), run_options());
  EXPECT_TRUE(eventually([&] { return access(file().c_str(), R_OK) == 0 && Stacks(file()).total() > 100; }));
  expect_names();

  const Child target({moved}, run_options());
  target.wait_for("moved");
  recorder.signal(SIGTERM);
  recorder.finish();
  ASSERT_EQ(try_record({"-d", "0.3", "-p", target.pid_text()}).status, 0);
  expect_names();
}

TEST_P(Lifetimes, AttachingTakesPresentAndLaterChildren) {
  const Child target(
      {"sh", "-c", program("split") + " 60 & while :; do " + program("lifetimes") + " child; done"},
      run_options());
  target.wait_for("started");
  ASSERT_EQ(try_record({"-d", "0.7", "-p", target.pid_text()}).status, 0);
  const Stacks stacks(file());
  EXPECT_GT(stacks.count("main;run;half"), 0) << stacks;
  EXPECT_GT(stacks.count("main;short_child"), 0) << stacks;
}

}  // namespace
}  // namespace hotline::testing
