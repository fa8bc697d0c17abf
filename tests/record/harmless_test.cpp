// The target behaves as it would without us, whatever becomes of the recorder.

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <sys/ptrace.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <random>

#include "record/ways.h"

namespace hotline::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Lt;
using ::testing::MatchesRegex;
using ::testing::Not;

using Harmless = RecordingEachWay;
INSTANTIATE_TEST_SUITE_P(, Harmless, ::testing::Values(kBpf, kPerf, kPtrace, kPtraceByTimer), way_name);

TEST_P(Harmless, SignalsJobControlAndExitStatus) {
  const Result plain = run({program("signals")});
  ASSERT_EQ(plain.out,
            "200 SIGUSR1, 200 SIGURG\na handler interrupts\nstopped\nstays stopped\ncontinued\nterminated\n");
  const Result recorded = try_record({"-F", "5000", "--", scratch.path("signals")});
  EXPECT_EQ(recorded.out, plain.out);
  EXPECT_EQ(recorded.status, 7);
  EXPECT_EQ(try_record({"--", "sh", "-c", "kill -KILL $$"}).status, 128 + SIGKILL);
  EXPECT_EQ(try_record({"--", "sh", "-c", "kill -SEGV $$"}).status, 128 + SIGSEGV);
}

TEST_P(Harmless, KillingTheRecorderLeavesTheTargetRunning) {
  const Child target({program("split"), "120", "2"}, run_options());
  target.wait_for("started");
  std::minstd_rand random(1);
  for (int attempt = 0; attempt < 10; ++attempt) {
    // So fast that a thread is in a stop at most moments.
    Child recorder(record_command({"-F", "20000", "-p", target.pid_text()}), run_options());
    recorder.wait_for("recording with");
    usleep(random() % 30000);
    recorder.signal(SIGKILL);
    recorder.finish();
    ASSERT_TRUE(eventually([&] { return process_state(target.pid()) == 'R'; }));
    const Result report = run_hotline({"report", file()});
    EXPECT_EQ(report.status, 0) << report.err;
  }
}

TEST_P(Harmless, AKilledRecorderHasWrittenAllButItsLastSecond) {
  Child recorder(record_command({"--", program("split"), "60"}), run_options());
  recorder.wait_for("started");
  ASSERT_TRUE(eventually([&] { return run_hotline({"report", file()}).status == 0; }));
  // A kill leaves what the file has at that moment, so look at it throughout several writes.
  Nanoseconds longest_unwritten = 0;
  const Nanoseconds start = clock_now(CLOCK_REALTIME);
  for (Nanoseconds now = start; now < start + 2500 * kMillisecond;
       usleep(20'000), now = clock_now(CLOCK_REALTIME)) {
    const Profile written = read_profile();
    const Nanoseconds newest =
        written.samples.empty()
            ? start
            : written.header.start + std::ranges::max(written.samples, {}, &Sample::time).time;
    longest_unwritten = std::max(longest_unwritten, now - std::min(now, newest));
  }
  EXPECT_LE(longest_unwritten, kSecond);
  ASSERT_TRUE(eventually([&] { return Stacks(file()).count("main;run") > 0; }));
  const int group = recorder.pid();
  recorder.signal(SIGKILL);
  recorder.finish();
  const Result report = run_hotline({"report", file()});
  EXPECT_EQ(report.status, 0);
  EXPECT_THAT(report.out, HasSubstr("half"));
  EXPECT_EQ(kill(-group, SIGKILL), 0) << "the command should have lived on";
}

// As an editor does: its handler tidies up first, and then stops it.
TEST_P(Harmless, CtrlZStopsTheJobAndItContinues) {
  RunOptions options = run_options();
  options.own_session = false;  // Job control needs the parent in the job's session, as a shell is.
  Child job(
      record_command({"--", "sh", "-c",
                      "trap 'kill -STOP $$; echo resumed; exit' TSTP; echo started; while :; do :; done"}),
      options);
  job.wait_for("started");
  job.signal(SIGTSTP);
  ASSERT_TRUE(eventually([&] { return process_state(job.pid()) == 'T'; }));
  kill(-job.pid(), SIGCONT);
  EXPECT_EQ(job.finish().out, "started\nresumed\n");
}

using Traced = RecordingEachWay;
INSTANTIATE_TEST_SUITE_P(, Traced, ::testing::Values(kPtrace, kPtraceByTimer), way_name);

TEST_P(Traced, AnEpollServerSeesNoEintr) {
  const std::string server = program("epoll_server");
  for (size_t stops = 0; stops < 20'000; stops += read_profile().samples.size()) {
    const Result result = try_record({"-F", "10000", "--", server, "1.1"});
    ASSERT_EQ(result.out, "0 calls failed\n") << result.err;
  }
}

TEST_P(Traced, AThreadThatBlocksSignalsIsStillSampled) {
  const Stacks stacks = record({"env", "--block-signal", program("split"), "0.5"});
  EXPECT_GT(stacks.count("main;run"), 1200) << stacks;
}

TEST_P(Traced, NoCallIsShortOrFailsOrTimesOutLate) {
  const std::string calls = program("whole_calls");
  // Each of these samples has cut a call, or might have. A fast or crowded machine gives fewer in a run.
  for (int64_t seed = 1, in_calls = 0; in_calls <= 200; ++seed) {
    ASSERT_LT(seed, 10) << Stacks(file());
    const Result plain = run({calls, std::to_string(seed), "150"});
    ASSERT_THAT(plain.out, MatchesRegex("[0-9]+ bytes\n"));
    const Result recorded = try_record({"-F", "5000", "--", calls, std::to_string(seed), "150"});
    EXPECT_EQ(recorded.out, plain.out);
    std::vector<double> lengths;
    for (const absl::string_view line : absl::StrSplit(recorded.err, '\n')) {
      if (double length = 0; absl::SimpleAtod(absl::StripPrefix(line, "timed out after "), &length))
        lengths.push_back(length);
    }
    EXPECT_THAT(lengths, AllOf(Not(IsEmpty()), Each(Lt(0.44))));
    in_calls += Stacks(file()).count("^_start;.*;main;.*(write|read|getrandom|send)");
  }
}

TEST_P(Traced, AWriteThatWasCutEndsWellAfterTheRecorderIsKilled) {
  Child target({program("long_write")}, run_options());
  target.wait_for("started");
  Child recorder(record_command({"-F", "10000", "-p", target.pid_text()}), run_options());
  recorder.wait_for("recording with");
  target.signal(SIGUSR1);
  target.wait_for("the write was cut");
  recorder.signal(SIGKILL);
  recorder.finish();
  target.signal(SIGUSR1);
  EXPECT_EQ(target.finish().out, "started\nthe write was cut\nwhole\n");
}

TEST_P(Traced, IgnoredSignalsPutNoTimeOutOff) {
  const std::string script = scratch.write("late.py", R"(
import select, subprocess
children = [subprocess.Popen(["sleep", str(0.1 * i)]) for i in range(1, 16)]
select.epoll().poll(0.3)
print(any(child.poll() is None for child in children))
for child in children:
    child.kill()
)");
  EXPECT_EQ(try_record({"--", "/usr/bin/python3", script}).out, "True\n");
}

// As Go's runtime does to preempt a goroutine.
TEST_P(Traced, NoSignalIsSwallowedOrAdded) {
  EXPECT_EQ(try_record({"-F", "10000", "--", program("urgent"), "20000"}).out, "20000 SIGURG\n");
}

TEST_P(Traced, ATargetThatIsAlreadyTracedGetsTheRemedy) {
  const Child target({program("split"), "60"}, run_options());
  target.wait_for("started");
  ASSERT_EQ(ptrace(PTRACE_SEIZE, target.pid(), nullptr, nullptr), 0);
  const Result result = try_record({"-p", target.pid_text()});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("is already traced by process"));
}

TEST_P(Traced, LeakSanitizerStillFindsLeaksAndOnlyLeaks) {
  const Result clean =
      try_record({"-F", "10000", "--", program("split", {"-fsanitize=address"}), "0.05", "3"});
  EXPECT_EQ(clean.status, 0) << clean.err;
  // Where the tests run under ASan themselves, its options send reports to files.
  const Result leaking = try_record(
      {"--", "env", "-u", "ASAN_OPTIONS", program("urgent", {"-fsanitize=address", "-DLEAK"}), "1"});
  EXPECT_THAT(leaking.err, HasSubstr("detected memory leaks"));
}

// The filter that denies perf events would take the privileges anyway.
using TracedWithoutAFilter = Traced;
INSTANTIATE_TEST_SUITE_P(, TracedWithoutAFilter, ::testing::Values(kPtrace), way_name);

TEST_P(TracedWithoutAFilter, ASetuidChildKeepsItsPrivileges) {
  if (!is_root()) GTEST_SKIP() << "needs root, to make a setuid program";
  const std::string id = scratch.path("id");
  std::filesystem::copy_file("/usr/bin/id", id);
  chmod(id.c_str(), 04755);
  if (run({id, "-u"}, run_options()).out != "0\n") GTEST_SKIP() << "this file system ignores setuid";
  // Many arguments make the exec long, so that samples fall in it.
  const Result result = try_record(
      {"-F", "10000", "--", "sh", "-c",
       "for i in $(seq 3000); do export V$i=$i; done; for i in $(seq 100); do ./id -u; done | uniq"});
  EXPECT_EQ(result.out, "0\n") << result.err;
}

TEST_P(Traced, ASetuidCommandIsRefused) {
  if (!is_root()) GTEST_SKIP() << "needs root, to make a setuid program";
  const std::string command = program("split");
  chmod(command.c_str(), 04755);
  const Result result = try_record({"--", command, "0.01"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("setuid"));
  EXPECT_EQ(result.out, "");
}

}  // namespace
}  // namespace hotline::testing
