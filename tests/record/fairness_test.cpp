// Programs that a plain timer sees unfairly: loops in step with it, short lives, and time in the kernel.

#include <sys/stat.h>

#include <csignal>
#include <set>

#include "record/ways.h"
#include "support/cgroup.h"
#include "support/paths.h"
#include "support/racing.h"
#include "support/weights.h"

namespace hotline::testing {
namespace {

const std::string kNotSampled = R"(\[not sampled: )";

class Fairness : public RecordingEachWay {
 protected:
  // Attaches while `command` is stopped at its start, and records it to its end.
  Stacks record_attached(const Arguments& command, const Arguments& options, const Cgroup* cgroup = nullptr) {
    Child target(command + Arguments{"stop"}, cgroup != nullptr ? cgroup->enter() : run_options());
    eventually([&] { return process_state(target.pid()) == 'T'; });
    const Arguments subject =
        cgroup != nullptr ? Arguments{"--cgroup", cgroup->path()} : Arguments{"-p", target.pid_text()};
    Child recorder(record_command(options + subject), run_options());
    recorder.wait_for("recording with");
    target.signal(SIGCONT);
    EXPECT_EQ(target.finish().status, 0);
    if (cgroup != nullptr) recorder.signal(SIGINT);
    const Result result = recorder.finish();
    EXPECT_EQ(result.status, 0) << result.err;
    return Stacks(file());
  }
};

class Lockstep : public Fairness {
 protected:
  Arguments command() const { return {program("lockstep"), "0.3", "200000"}; }
  static void expect_equal_halves(const Stacks& stacks) {
    for (const std::string round : {"at", "half", "twice", "near"}) {
      const Stacks loop = stacks.matching(";" + round + ";loop;(first|second)");
      EXPECT_NEAR(loop.share(";first"), 50, 5) << loop;
    }
  }
  const Arguments rate{"-F", "5000"};
};
INSTANTIATE_TEST_SUITE_P(, Lockstep, ::testing::Values(kBpf, kPerfAsRoot, kPerf), way_name);

TEST_P(Lockstep, Launched) {
  ASSERT_EQ(try_record(rate + Arguments{"--"} + command()).status, 0);
  expect_equal_halves(Stacks(file()));
  EXPECT_NEAR(coverage(), 1, 0.05);
}

using TracedLockstep = Lockstep;
INSTANTIATE_TEST_SUITE_P(, TracedLockstep, ::testing::Values(kPtraceByTimer), way_name);

// Runs are added until five points are 4.5 standard deviations of each loop's share, however busy the
// machine.
TEST_P(TracedLockstep, Launched) {
  const RacesAProcess racing;
  const std::string lockstep = program("lockstep");
  std::array<Weights, 4> loops;
  const auto is_enough = [](const Weights& loop) { return loop.sum / loop.typical() >= 2000; };
  Arguments runs;
  while (!std::ranges::all_of(loops, is_enough)) {
    ASSERT_LT(runs.size(), 20);
    ASSERT_EQ(try_record({"-F", "1250", "--", lockstep, "1", "800000"}).status, 0);
    const Profile profile = read_profile();
    std::set<uint32_t> tids;
    for (const Sample& sample : profile.samples) tids.insert(profile[sample.thread].tid);
    ASSERT_EQ(tids.size(), loops.size());
    for (size_t i = 0; const uint32_t tid : tids) loops[i++].add(profile, tid);
    runs.push_back(scratch.write(std::to_string(runs.size()), scratch.read("profile.hotline")));
  }
  expect_equal_halves(Stacks(runs[0], Arguments(runs.begin() + 1, runs.end())));
}

TEST_P(Lockstep, Attached) { expect_equal_halves(record_attached(command(), rate)); }

using RootsLockstep = Lockstep;
INSTANTIATE_TEST_SUITE_P(, RootsLockstep, ::testing::Values(kBpf, kPerfAsRoot), way_name);

TEST_P(RootsLockstep, InACgroup) {
  const Cgroup cgroup;
  if (cgroup.path().empty()) GTEST_SKIP() << "needs a cgroup2 tree";
  expect_equal_halves(record_attached(command(), rate, &cgroup));
}

class ShortLives : public Fairness {
 protected:
  void expect_all_the_time(const Stacks& stacks) {
    const auto steady = static_cast<double>(stacks.count("main;steady"));
    EXPECT_NEAR(steady, 300, 120) << stacks;
    if (way().capture == "bpf") {
      EXPECT_NEAR(stacks.matching(";(steady|brief)").share(";brief"), 50, 8) << stacks;
      EXPECT_EQ(stacks.count(kNotSampled), 0);
    } else {
      EXPECT_GT(stacks.count("^" + kNotSampled + "shorter than|;brief"), 0.8 * steady) << stacks;
      EXPECT_NEAR(coverage(), 1, 0.1) << stacks;
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, ShortLives, ::testing::Values(kBpf, kPerfAsRoot, kPerf), way_name);

TEST_P(ShortLives, OfThreads) {
  ASSERT_EQ(try_record({"--", program("brief_lives"), "threads"}).status, 0);
  expect_all_the_time(Stacks(file()));
}

TEST_P(ShortLives, OfProcesses) {
  ASSERT_EQ(try_record({"--", program("brief_lives"), "forks"}).status, 0);
  expect_all_the_time(Stacks(file()));
  EXPECT_GT(read_profile().processes.size(), 150) << "each has its own time";
}

// Where parent and child follow each other on a CPU, the kernel would swap their timers.
TEST_P(ShortLives, OnOneCpu) {
  ASSERT_EQ(try_record({"--", "taskset", "1", "sh", "-c", program("brief_lives") + " forks; exit"}).status,
            0);
  expect_all_the_time(Stacks(file()));
}

TEST_P(ShortLives, Attached) {
  for (const char* mode : {"threads", "forks"})
    expect_all_the_time(record_attached({program("brief_lives"), mode}, {}));
}

INSTANTIATE_TEST_SUITE_P(, Fairness, ::testing::Values(kBpf, kPerfAsRoot, kPerf), way_name);

TEST_P(Fairness, TimeInTheKernelIsPartOfTheWhole) {
  const Stacks stacks = record({"dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100"});
  EXPECT_GT(stacks.share(way().ordinary_user ? "^" + kNotSampled + "in the kernel" : "vfs_read"), 85)
      << stacks;
  EXPECT_NEAR(coverage(), 1, 0.1);
  if (way().ordinary_user) {
    EXPECT_THAT(run_hotline({"report", file()}).out, ::testing::ContainsRegex("; [0-9]{1,2} ms sampled of"));
  }
}

class BesideAVm : public Fairness {
 protected:
  // `command` stops itself twice. The recorder attaches at the first stop, and is held from the second on.
  void record_with_a_gap(const Arguments& command) {
    Child target(command, run_options());
    ASSERT_TRUE(eventually([&] { return process_state(target.pid()) == 'T'; }));
    Child recorder(record_command({"-p", target.pid_text()}), run_options());
    recorder.wait_for("recording with");
    target.signal(SIGCONT);
    ASSERT_TRUE(eventually([&] { return process_state(target.pid()) == 'T'; }));
    recorder.signal(SIGSTOP);
    target.signal(SIGCONT);
    ASSERT_TRUE(eventually([&] { return process_state(target.pid()) == 'Z'; }));
    recorder.signal(SIGCONT);
    ASSERT_EQ(recorder.finish().status, 0);
  }
};
INSTANTIATE_TEST_SUITE_P(, BesideAVm, ::testing::Values(Way{"user", "auto", true}), way_name);

// By then ptrace samples PHP, and perf's timers rest.
TEST_P(BesideAVm, ANativeChildIsSampled) {
  if (find_program("php").empty()) GTEST_SKIP() << "needs PHP";
  const Stacks stacks =
      record({"php", "-n", "-r", "for ($i = 0; $i < 6e7; ++$i); system('" + program("split") + " 0.2');"});
  EXPECT_GT(stacks.count("main;run"), 0.6 * 0.2 * 3000) << stacks;
}

// A crowded machine can keep the tracer away just as well.
TEST_P(BesideAVm, WhatTheTracerMissedOfAnEndedProcessIsARow) {
  if (find_program("php").empty()) GTEST_SKIP() << "needs PHP";
  const char* script = R"(
      function burn($seconds) { while (getrusage()['ru_utime.tv_sec'] < $seconds) for ($i = 0; $i < 1e6; ++$i); }
      foreach ([1, 2] as $seconds) { system('kill -STOP $PPID'); burn($seconds); })";
  record_with_a_gap({"php", "-n", "-r", script});
  EXPECT_GT(Stacks(file()).count(kNotSampled), 800) << Stacks(file());
  EXPECT_NEAR(coverage(), 1, 0.1);
}

// perf's timers run for a native child's sake, and fill the ring with samples of PHP that nobody wants.
TEST_P(BesideAVm, OnlyANativeChildsSamplesCountAsLost) {
  if (find_program("php").empty()) GTEST_SKIP() << "needs PHP";
  const char* script = R"(
      function burn($seconds) { while (getrusage()['ru_utime.tv_sec'] < $seconds) for ($i = 0; $i < 1e6; ++$i); }
      system('kill -STOP $PPID');
      burn(1);
      system("$argv[1] 0.2; kill -STOP \$PPID");
      burn(2);
      system("$argv[1] 1");)";
  record_with_a_gap({"php", "-n", "-r", script, program("split")});
  EXPECT_NEAR(coverage(), 1, 0.1);
}

TEST_P(Fairness, NothingOfOtherProcessesIsKept) {
  const Child stranger({"sh", "-c", "while :; do " + program("lifetimes") + " child; done"}, run_options());
  EXPECT_GT(record({program("split"), "0.2"}).count("main;run"), 400);
  const Profile profile = read_profile();
  std::set<uint32_t> pids{0};
  for (const Process& process : profile.processes) pids.insert(process.pid);
  EXPECT_EQ(pids.size(), 2);
  for (const std::string& text : profile.strings)
    EXPECT_THAT(text, ::testing::Not(::testing::HasSubstr("lifetimes")));
}

TEST_P(Fairness, AProgramThatGainsPrivileges) {
  if (!is_root()) GTEST_SKIP() << "needs root, to make one";
  const std::string binary = program("split");
  constexpr uid_t kNeitherUser = 65533;
  ASSERT_EQ(chown(binary.c_str(), kNeitherUser, kNeitherUser), 0);
  ASSERT_EQ(chmod(binary.c_str(), 04755), 0);
  const Stacks stacks = record({"env", binary, "0.4"});
  EXPECT_NEAR(stacks.count(way().ordinary_user ? kNotSampled + "it is setuid" : "^_start;.*;main;run"), 1100,
              300)
      << stacks;
}

}  // namespace
}  // namespace hotline::testing
