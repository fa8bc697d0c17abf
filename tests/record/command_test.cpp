// `hotline record` and `doctor` as commands: files, streams, signals and bad input.

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "process/procfs.h"
#include "record/ways.h"
#include "support/deny_perf.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

using Record = Recording;

struct stat status_of(const std::string& path) {
  struct stat status {};
  lstat(path.c_str(), &status);
  return status;
}

std::function<void()> limit(int resource, rlim_t value) {
  return [=] {
    const rlimit both{value, value};
    setrlimit(resource, &both);
  };
}

TEST_F(Record, LeavesTheStreamsToTheCommandAndEndsWithItsHottestLines) {
  RunOptions options = run_options();
  options.input = "from outside\n";
  const Result result =
      run(record_command({"--", "sh", "-c", "cat; " + program("split") + " 0.2; exit 5"}), options);
  EXPECT_EQ(result.status, 5);
  EXPECT_EQ(result.out, "from outside\nstarted\n");
  EXPECT_THAT(result.err, ContainsRegex("split.c:[0-9]+ +half"));
  EXPECT_THAT(result.err, Not(HasSubstr("\033")));
  EXPECT_EQ(status_of(file()).st_mode & 07777, 0600);
}

TEST_F(Record, TheCommandGetsOnlyItsOwnDescriptorsSignalsAndLimits) {
  const Arguments command{"sh", "-c",
                          "ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; nice"};
  EXPECT_EQ(try_record(Arguments{"--"} + command).out, run(command).out);
}

TEST_F(Record, TheCommandGetsItsArgumentsWordForWord) {
  const Result result = try_record({"-F", "99", "echo", "-o", "elsewhere", "--", "-d", "1", "report"});
  EXPECT_EQ(result.out, "-o elsewhere -- -d 1 report\n");
  EXPECT_FALSE(std::filesystem::exists(scratch.path("elsewhere")));
  EXPECT_EQ(try_record({"--", "echo", "", "[a,b]", "%%", "--", "--help"}).out, " [a,b] %% -- --help\n");
}

TEST_F(Record, AnIdleTargetGetsAdvice) {
  const Child idle({"sleep", "60"});
  ASSERT_TRUE(eventually([&] {
    return read_thread_name(idle.pid(), idle.pid()) == "sleep" && process_state(idle.pid()) == 'S';
  }));
  EXPECT_THAT(try_record({"-d", "0.2", "-p", idle.pid_text()}).err, HasSubstr("--wall shows where it waits"));
}

TEST_F(Record, HoldsNoArgumentsOrEnvironment) {
  RunOptions options = run_options();
  options.environment["TOKEN"] = "hunter2";
  ASSERT_EQ(run(record_command({"--", program("split"), "0.1", "1", "--password=hunter2"}), options).status,
            0);
  const std::string dump = run_hotline({"dump", file()}).out;
  EXPECT_THAT(dump, HasSubstr("half"));
  EXPECT_THAT(dump, Not(HasSubstr("hunter2")));
}

TEST_F(Record, KeepsTheEarlierFileUnlessTheCommandIsMistyped) {
  scratch.write("profile.hotline", "earlier");
  const Result mistyped = try_record({"--", "no-such-command"});
  EXPECT_EQ(mistyped.status, 1);
  EXPECT_EQ(mistyped.err,
            "hotline: cannot run no-such-command: No such file or directory; check its name and PATH\n");
  EXPECT_EQ(scratch.read("profile.hotline"), "earlier");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.path()), {}), 1);

  EXPECT_EQ(try_record({"--", "true"}).status, 0);
  EXPECT_EQ(scratch.read("profile.hotline.old"), "earlier");
}

TEST_F(Record, NeverWritesThroughAPlantedLink) {
  const std::string victim = scratch.write("victim", "precious");
  std::filesystem::create_symlink(victim, file());
  const Result result = try_record({"--", "echo", "ran"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("symbolic link"));
  EXPECT_EQ(result.out, "");

  std::filesystem::remove(file());
  std::filesystem::create_hard_link(victim, file());
  std::filesystem::create_symlink(victim, file() + ".old");
  EXPECT_EQ(try_record({"--", "true"}).status, 0);
  EXPECT_EQ(scratch.read("victim"), "precious");
}

TEST_F(Record, UnderSudoTheCommandAndTheFileAreTheUsers) {
  if (!is_root()) GTEST_SKIP() << "needs root";
  RunOptions options = run_options();
  options.environment = {{"SUDO_UID", "65534"}, {"SUDO_GID", "65534"}};
  EXPECT_EQ(run(record_command({"--", "sh", "-c", "id -u; " + program("split") + " 0.1"}), options).out,
            "65534\nstarted\n");
  EXPECT_EQ(status_of(file()).st_uid, 65534);
  EXPECT_GT(Stacks(file()).count("main;run"), 50);
  EXPECT_EQ(run(record_command({"--as-root", "--", "id", "-u"}), options).out, "0\n");
}

TEST_F(Record, CtrlCEndsWithAWholeFile) {
  Child launching(record_command({"--", program("split"), "60"}), run_options());
  launching.wait_for("started");
  kill(-launching.pid(), SIGINT);
  EXPECT_EQ(launching.finish().status, 128 + SIGINT);
  EXPECT_THAT(read_profile().notes, ::testing::IsEmpty());

  const Child target({scratch.path("split"), "60"});
  Child attached(record_command({"-p", target.pid_text()}), run_options());
  attached.wait_for("Ctrl-C ends it");
  attached.signal(SIGINT);
  EXPECT_EQ(attached.finish().status, 0);
  EXPECT_THAT(read_profile().notes, ::testing::IsEmpty());
  EXPECT_EQ(process_state(target.pid()), 'R');
}

TEST_F(Record, CtrlCEndsAShellsLoopAroundIt) {
  scratch.write("loop",
                record_command({})[0] + " record -- sh -c 'touch running; exec sleep 30'; echo went on");
  const Result result = run(
      {"sh", "-c",
       R"((until [ -e running ]; do sleep 0.05; done; printf '\3') | script -qec 'exec bash loop' /dev/null)"},
      run_options());
  EXPECT_THAT(result.out, HasSubstr("wrote profile.hotline"));
  EXPECT_THAT(result.out, Not(HasSubstr("went on")));
}

TEST_F(Record, SignalsForTheCommandDoNotEndTheRecording) {
  Child recorder(
      record_command(
          {"--", "sh", "-c", "trap 'sleep 1.5; exit 9' USR1; echo started; while sleep 0.05; do :; done"}),
      run_options());
  recorder.wait_for("started");
  recorder.signal(SIGUSR1);
  EXPECT_EQ(recorder.finish().status, 9);
  EXPECT_GT(read_profile().duration, 1500 * kMillisecond);
}

TEST_F(Record, OddOutputNames) {
  ASSERT_EQ(try_record({"-o", "[a,b]", "--", "true"}).status, 0);
  EXPECT_EQ(run_hotline({"report", "[a,b]"}, run_options()).status, 0);
  const std::string hotline = record_command({})[0];
  EXPECT_EQ(
      run({"bash", "-c", hotline + " record -o >(cat >piped) -- true && wait $!"}, run_options()).status, 0);
  EXPECT_EQ(run_hotline({"report", "piped"}, run_options()).status, 0);
}

TEST_F(Record, SamplesATracepoint) {
  if (!is_root()) GTEST_SKIP() << "needs root";
  const Arguments with_tracefs{
      "unshare", "--mount", "sh", "-c", R"(mount -t tracefs none /sys/kernel/tracing || exit 77; exec "$@")",
      "sh"};
  const Result result = run(with_tracefs + record_command({"-e", "sched:sched_switch", "--",
                                                           program("two_naps"), "0.2", "1000", "1000"}),
                            run_options());
  if (result.status == 77) GTEST_SKIP() << "needs tracefs";
  ASSERT_EQ(result.status, 0) << result.err;
  const Stacks stacks(file());
  EXPECT_NEAR(stacks.share("main;short_nap;.*schedule"), 50, 25) << stacks;
}

TEST_F(Record, SaysWhenChildrenLiveOn) {
  Child recorder(record_command({"--", "sh", "-c", "sleep 60 &"}), run_options());
  const int group = recorder.pid();
  EXPECT_THAT(recorder.finish().err, HasSubstr("children of it live on"));
  kill(-group, SIGKILL);
}

TEST_F(Record, DelayAndDurationBoundTheRecordingButNotTheCommand) {
  const std::string script =
      program("lifetimes") + " child; sleep 0.5; timeout 1.5 " + program("split") + " 60; echo ended";
  const Result result = try_record({"--delay", "0.45", "-d", "0.8", "--", "sh", "-c", script});
  EXPECT_EQ(result.out, "started\nended\n");
  EXPECT_THAT(result.err, HasSubstr("waiting for the command to end"));
  const Stacks stacks(file());
  EXPECT_EQ(stacks.count("short_child"), 0);
  EXPECT_GT(stacks.count("main;run"), 0);
  EXPECT_LT(stacks.total(), 1200);
}

TEST_F(Record, ShowsProgressOnATerminal) {
  const std::string command = record_command({})[0] + " record -- sleep 1";
  EXPECT_THAT(run({"script", "-qec", command, "/dev/null"}, run_options()).out,
              ContainsRegex("hotline: [0-9]+ s, [0-9]+ samples"));
}

TEST_F(Record, PerfKeepsAnotherEventsPeriod) {
  const Result result = run_hotline({"record", "-o", file(), "--capture", "perf", "-e", "page-faults",
                                     "--period", "10", "--", program("awkward_stacks"), "700kb", "0.05"});
  ASSERT_EQ(result.status, 0) << result.err;
  // Some 175 pages of stack, and about a hundred faults to start.
  EXPECT_NEAR(Stacks(file()).total() + lost_samples(read_profile()), 35, 22) << Stacks(file());
}

TEST_F(Record, SamplesAnotherEvent) {
  const Result result = try_record({"-e", "page-faults", "--", program("awkward_stacks"), "700kb", "0.05"});
  ASSERT_EQ(result.status, 0) << result.err;
  // One fault for each new page of stack, and next to none in the loop that takes the time.
  const Stacks stacks(file());
  EXPECT_NEAR(stacks.count("descend$|descend;asm_exc") + lost_samples(read_profile()), 175, 15) << stacks;
  EXPECT_LT(stacks.count("leaf"), 10);
  EXPECT_EQ(read_profile().header.event, "page-faults");
}

TEST_F(Record, AFullDiskEndsTheRecordingButNotTheCommand) {
  RunOptions options = run_options();
  options.before_exec = limit(RLIMIT_FSIZE, 6000);
  const Result result = run(record_command({"-F", "10000", "--", program("split"), "1.5"}), options);
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("what came before can be read"));
  EXPECT_EQ(run_hotline({"report", file()}).status, 0);

  const Result device = try_record({"-o", "/dev/full", "--", "echo", "ran"});
  EXPECT_EQ(device.status, 1);
  EXPECT_THAT(device.err, HasSubstr("No space left on device"));
}

TEST_F(Record, WorksWithNoLockedMemoryToSpare) {
  // What the kernel grants beyond the limit is one allowance for each user, which other tests would use up.
  const auto as_a_user_of_its_own = [] {
    constexpr uid_t kUnusedUser = 65532;
    limit(RLIMIT_MEMLOCK, 0)();
    if (is_root() && setuid(kUnusedUser) != 0) _exit(126);
  };
  const Result result = run_hotline({"record", "--", program("split"), "0.2"},
                                    {.directory = scratch.path(), .before_exec = as_a_user_of_its_own});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_GT(Stacks(file()).share("main;run"), 90);
}

TEST_F(Record, RefusalsNameTheCauseAndTheRemedy) {
  const RunOptions user{.directory = scratch.path(), .ordinary_user = true};
  RunOptions contained = user;
  contained.before_exec = deny_perf_events;
  const auto expect = [&](Arguments arguments, const RunOptions& options, int status,
                          const std::string& message) {
    arguments.insert(arguments.begin(), "record");
    const Result result = run_hotline(arguments, options);
    EXPECT_EQ(result.status, status) << message;
    EXPECT_THAT(result.err, ContainsRegex("^hotline: [^\n]*" + message + "[^\n]*\n$"));
    EXPECT_EQ(result.out, "");
  };
  expect({}, user, 2, "say what to record");
  expect({"-F", "0", "--", "true"}, user, 2, "-F takes a rate");
  expect({"-d", "soon", "--", "true"}, user, 2, "-d takes a time");
  expect({"-e", "bogus", "--", "true"}, user, 2, "unknown event 'bogus'.*page-faults");
  expect({"--keep", "3", "--", "true"}, user, 2, "goes with --rotate");
  expect({"-p", "4194303"}, user, 1, "there is no process 4194303");
  expect({"-o", "--", "echo"}, user, 2, "-o needs a value");
  expect({"--rotate", "1", "-o", "/dev/null", "--", "echo"}, user, 2, "-o cannot be /dev/null");
  expect({"--cgroup", "/tmp"}, user, 1, "/tmp is no cgroup");
  expect({"-o", "missing/file", "--", "echo"}, user, 1, "cannot create missing/file");
  expect({"--capture", "ptrace", "-e", "page-faults", "--", "echo"}, user, 1, "needs --capture bpf or perf");
  expect({"--capture", "bpf", "--", "echo"}, user, 1, "BPF needs root.*sudo");
  expect({"--capture", "perf", "--", "echo"}, contained, 1, "perf events are denied.*--capture ptrace");
  if (is_root()) {
    const Child roots({"sleep", "60"});
    expect({"-p", roots.pid_text()}, user, 1, "belongs to another user.*sudo");
  }
  EXPECT_FALSE(std::filesystem::exists(file()));
}

TEST_F(Record, DoctorSaysWhichBackEndIsUsed) {
  if (is_root()) {
    EXPECT_THAT(run_hotline({"doctor"}).out, HasSubstr("record will use bpf"));
  }
  const Child target({program("split"), "60"}, {.ordinary_user = true});
  target.wait_for("started");
  const Result user = run_hotline({"doctor", "-p", target.pid_text()}, {.ordinary_user = true});
  EXPECT_THAT(user.out, ContainsRegex("bpf +no +BPF needs root"));
  EXPECT_THAT(user.out, HasSubstr("record will use perf"));
  EXPECT_THAT(user.out, ContainsRegex("split +lines"));
  const Result contained = run_hotline({"doctor"}, {.ordinary_user = true, .before_exec = deny_perf_events});
  EXPECT_EQ(contained.status, 0);
  EXPECT_THAT(contained.out, HasSubstr("record will use ptrace"));
}

TEST_F(Recording, AFileThatTheCommandRemovesIsWrittenAgain) {
  EXPECT_GT(record({"sh", "-c", program("split") + " 0.05; sleep 0.2; rm profile.hotline"}).count("main;run"),
            100);
}

TEST_F(Recording, AFileThatTheCommandMovesIsNamedWhereItIs) {
  const Result result = try_record({"--", "sh", "-c", "until mv profile.hotline moved; do :; done"});
  EXPECT_THAT(result.err, ::testing::HasSubstr("wrote " + scratch.path("moved")));
}

TEST_F(Recording, AFileThatIsLostIsNotSaidToBeWritten) {
  std::filesystem::create_directory(scratch.path("out"));
  const Result result =
      try_record({"-o", "out/file", "--", "sh", "-c", "until rm out/file; do :; done; rmdir out"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, ::testing::HasSubstr("out/file was removed during the recording"));
  EXPECT_THAT(result.err, ::testing::Not(::testing::HasSubstr("wrote")));
}

}  // namespace
}  // namespace hotline::testing
