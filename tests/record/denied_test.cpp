// An ordinary user without perf events, as on Debian, on Ubuntu and in Docker.

#include <sys/resource.h>

#include "record/ways.h"
#include "support/deny_perf.h"
#include "support/racing.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Denied : public Recording {
 protected:
  Way way() const override { return kPtraceByTimer; }
};

TEST_F(Denied, BriefThreadsPastTheDescriptorLimit) {
  RunOptions options = run_options();
  options.before_exec = [] {
    const rlimit few{256, 256};
    setrlimit(RLIMIT_NOFILE, &few);
    deny_perf_events();
  };
  const Result result = run(record_command({"-F", "3000", "--", program("crowd"), "brief-threads"}), options);
  ASSERT_EQ(result.status, 0) << result.err;
  const Stacks stacks(file());
  EXPECT_NEAR(part_of_cpu_time(read_profile(), stacks.total()), 1, 0.08);
  EXPECT_GT(stacks.share("start_thread;brief"), 10) << stacks;
  EXPECT_GT(stacks.share("start_thread;brief|not sampled"), 0.9 * stacks.share("main;steady")) << stacks;
  EXPECT_LT(stacks.share("start_thread;brief"), 1.15 * stacks.share("main;steady|not sampled")) << stacks;
}

TEST_F(Denied, CallsThatReadTheCpuClockDrawNoSamples) {
  const Stacks stacks = record({program("crowd"), "clocks"}).matching("read_clocks");
  EXPECT_GT(stacks.total(), 3000) << "of 4,800, though sixteen threads crowd the tracer";
  EXPECT_LT(stacks.share("clock_gettime"), 12) << stacks;
}

TEST_F(Denied, ShortProcessesHaveNamesAndAllTheirTime) {
  const Stacks stacks = record({"sh", "-c", "for i in $(seq 300); do " + program("split") + " 0.001; done"});
  EXPECT_NEAR(part_of_cpu_time(read_profile(), stacks.total()), 1, 0.1);
  EXPECT_GT(stacks.share("^_start;.*;main;run"), 15) << stacks;
  EXPECT_LT(stacks.share("unknown: (its mapping changed|generated)|outside known code"), 2) << stacks;
}

TEST_F(Denied, ADaemonIsFollowed) {
  const Stacks stacks = record({program("crowd"), "daemon"});
  EXPECT_GT(stacks.share("main;as_daemon"), 80) << stacks;
}

TEST_F(Denied, TheRateBacksOffWithWeightsUnlessItIsChosen) {
  const Result backed_off = try_record({"--", program("split"), "1"});
  EXPECT_THAT(backed_off.err, ContainsRegex("ptrace took [0-9]+ samples a second"));
  EXPECT_LT(read_profile().samples.size(), 700);
  EXPECT_NEAR(Stacks(file()).total(), 999, 60);

  const Result chosen = try_record({"-F", "999", "--", program("split"), "0.3"});
  EXPECT_THAT(chosen.err, Not(HasSubstr("ptrace took")));
}

TEST_F(Denied, SleepsOfTwoLengthsArePolled) {
  const RacesAProcess racing;
  const Result result = try_record({"--wall", "--", program("two_naps"), "3", "1000", "3000"});
  ASSERT_EQ(result.status, 0) << result.err;
  const Stacks naps(file(), {"--state", "waiting", "--ignore", "waiting for a CPU"});
  EXPECT_GT(naps.share("^_start;.*;main;"), 90) << naps;
  EXPECT_NEAR(naps.matching("main;").share("short_nap"), 25, 7) << naps;
}

TEST_F(Denied, WallTimeAddsUpForThreadsThatSleptBeforeAttaching) {
  Child target({program("sleeper"), "2.5", "10000", "20"}, run_options());
  target.wait_for("started");
  ASSERT_EQ(try_record({"--wall", "-d", "1", "-p", target.pid_text()}).status, 0);
  const Stacks stacks(file());
  const double periods = 1e-9 * static_cast<double>(read_profile().duration) * 999;
  EXPECT_NEAR(stacks.count("start_thread;idle;epoll_wait") / periods, 20, 1) << stacks;
  EXPECT_NEAR(stacks.count("main;(nap|work)|waiting for a CPU") / periods, 1, 0.1) << stacks;
  EXPECT_GT(stacks.count("main;nap"), stacks.count("main;work$")) << stacks;
  EXPECT_EQ(target.finish().status, 0) << "a call was interrupted";
}

TEST_F(Denied, AProcessThatOnlySleepsHasItsStack) {
  ASSERT_EQ(try_record({"--wall", "--", "sh", "-c", "sleep 0.5; true"}).status, 0);
  const Stacks stacks(file(), {"--process", "sleep"});
  EXPECT_GT(stacks.share("__libc_start_main.*nanosleep"), 80) << stacks;
}

}  // namespace
}  // namespace hotline::testing
