// `record --wall`.

#include "record/ways.h"
#include "support/racing.h"

namespace hotline::testing {
namespace {

class Wall : public RecordingEachWay {
 protected:
  // The workload measures its own naps, since a busy machine stretches them.
  void expect_naps_as_measured(const Arguments& flags, const std::string& work_microseconds) {
    const RacesAProcess racing;
    const Result result = try_record({"--wall", "--", program("sleeper", flags), "3", work_microseconds});
    ASSERT_EQ(result.status, 0) << "a call was interrupted, or: " << result.err;
    const double napped = std::stod(result.out.substr(result.out.rfind(' ')));
    const Stacks stacks(file());
    EXPECT_NEAR(stacks.share("^_start;.*;main;nap;"), napped, 5) << stacks;
    EXPECT_NEAR(stacks.share("^_start;.*;main;work"), 100 - napped, 5) << stacks;
    EXPECT_GT(Stacks(file(), {"--state", "running"}).share("main;work"), 60);
    EXPECT_EQ(Stacks(file(), {"--state", "waiting"}).count("main;work$"), 0);
  }
};
INSTANTIATE_TEST_SUITE_P(, Wall, ::testing::Values(kBpf, kPerf), way_name);

TEST_P(Wall, LongSleeps) { expect_naps_as_measured({}, "10000"); }

TEST_P(Wall, SleepsShorterThanATick) { expect_naps_as_measured({}, "400"); }

TEST_P(Wall, ALongerSleepDoesNotTakeAShorterOnesTime) {
  const RacesAProcess racing;
  const Result result = try_record({"--wall", "--", program("two_naps"), "3", "1000", "3000"});
  ASSERT_EQ(result.status, 0) << result.err;
  // A quarter on an idle machine. A sleep lasts until its thread runs again, so a busy one makes it more.
  const Stacks naps(file(), {"--ignore", "waiting for a CPU"});
  EXPECT_NEAR(naps.matching("main;").share("short_nap"), std::stod(result.out), 6) << naps;
}

TEST_P(Wall, TimeInTheKernelIsRunningTime) {
  ASSERT_EQ(
      try_record({"--wall", "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100"}).status, 0);
  const Profile profile = read_profile();
  const Stacks running(file(), {"--state", "running"});
  EXPECT_NEAR(part_of_cpu_time(profile, running.total()), 1, 0.15);
  EXPECT_GT(running.share(way().ordinary_user ? "in the kernel, which only root" : "vfs_read"), 80)
      << running;
}

TEST_P(Wall, EachWaitHasItsKind) {
  const Child target({program("waits")}, run_options());
  target.wait_for("started");
  ASSERT_EQ(try_record({"--wall", "-d", "0.3", "-p", target.pid_text()}).status, 0);
  const Profile profile = read_profile();
  std::map<std::string, std::map<WaitKind, int64_t>> weights;
  for (const Sample& sample : profile.samples) {
    weights[profile[profile[sample.thread].name]][sample.wait] += sample.weight;
    EXPECT_TRUE(sample.state == ThreadState::waiting || sample.wait == WaitKind::unknown);
  }
  using enum WaitKind;
  const std::map<std::string, WaitKind> expected{
      {"mutex", lock},          {"file_lock", lock},   {"socket_read", socket}, {"socket_poll", socket},
      {"socket_epoll", socket}, {"pipe_read", pipe},   {"pipe_select", pipe},   {"nap", sleep},
      {"empty_poll", sleep},    {"timer_read", sleep}, {"child_wait", child},   {"waits", child},
      {"listener", idle},       {"event_read", other}};
  for (const auto& [thread, kind] : expected) EXPECT_GT(weights[thread][kind], 150) << thread;
}

TEST_P(Wall, ThreadsThatShareACpuWaitForIt) {
  RunOptions options = run_options();
  options.cpu = 0;
  ASSERT_EQ(run(record_command({"--wall", "--", program("split"), "0.1", "3"}), options).status, 0);
  int64_t weight = 0;
  const Profile profile = read_profile();
  for (const Sample& sample : profile.samples) weight += sample.wait == WaitKind::cpu ? sample.weight : 0;
  EXPECT_GT(weight, 300);
}

TEST_P(Wall, ThreadsThatWaitForLessThanAPeriod) {
  ASSERT_EQ(try_record({"--wall", "--", program("lifetimes"), "short-naps"}).status, 0);
  const Profile profile = read_profile();
  int64_t asleep = 0;
  for (const Sample& sample : profile.samples) {
    const Thread& thread = profile[sample.thread];
    if (thread.tid != profile[thread.process].pid && sample.state == ThreadState::waiting &&
        sample.wait != WaitKind::cpu)
      asleep += sample.weight;
  }
  EXPECT_GT(asleep, 240) << "of at least 300";
}

TEST_P(Wall, FramesThatNeedTheFramePointer) {
  expect_naps_as_measured({"-O0", "-fno-omit-frame-pointer"}, "10000");
}

TEST_P(Wall, ThreadsAsleepBeforeAttachingAreSeenAndNotWoken) {
  Child target({program("sleeper"), "2.5", "1000", "200"}, run_options());
  target.wait_for("started");
  ASSERT_EQ(try_record({"--wall", "-d", "1", "-p", target.pid_text()}).status, 0);
  const Stacks stacks(file());
  const double periods = 1e-9 * static_cast<double>(read_profile().duration) * 999;
  EXPECT_NEAR(stacks.count("^[a-z_]*clone3?;start_thread;idle;epoll_wait") / periods, 200, 10) << stacks;
  EXPECT_LT(read_profile().samples.size(), 5000) << "an idle thread is one sample for each flush";
  EXPECT_EQ(target.finish().status, 0) << "a call was interrupted";
}

}  // namespace
}  // namespace hotline::testing
