// The sampler changes nothing for the program, and says where it cannot measure.

#include <csignal>

#include "memory/malloc_test.h"
#include "support/deny_perf.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

size_t times_in(const std::string& text, const std::string& part) {
  size_t times = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++times;
  return times;
}

class HarmlessMalloc : public Malloc {
 protected:
  // The command's standard error is kept apart from ours.
  Result expect_unchanged(const std::string& script) const {
    const Arguments command{"sh", "-c", "exec 2>&1; " + script};
    const Result plain = run(command, options());
    Result recorded = record_alloc(command, plain.status);
    EXPECT_EQ(recorded.out, plain.out);
    return recorded;
  }
  void expect_one_message(const Result& result, const std::string& cause) const {
    EXPECT_EQ(times_in(result.err, "hotline: malloc is not measured"), 1) << result.err;
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_THAT(result.err, HasSubstr("CPU time is still recorded"));
    EXPECT_GT(Stacks(file()).count("churn"), 0) << Stacks(file());
  }
  void open(const std::string& gate) const { scratch.write(gate, ""); }
};

TEST_F(HarmlessMalloc, KeepsOutputAndStatus) {
  EXPECT_EQ(expect_unchanged("ls /proc/self/fd; " + compile("hazards.c")).status, 3);
}

TEST_F(HarmlessMalloc, BringsNoComplaintFromAnyLoader) {
  // The C library is the one 32-bit program that a machine may have, and su is setuid.
  std::string script = "env -i /bin/echo clean; setpriv --reuid=65534 su --version; su --version";
  if (std::filesystem::exists("/lib32/libc.so.6")) script += "; /lib32/libc.so.6";
  expect_unchanged(script);
}

TEST_F(HarmlessMalloc, StaysLoadableForAProgramThatOutlivesTheRecorder) {
  std::string preload = record_alloc({"printenv", "LD_PRELOAD"}).out;
  preload.pop_back();
  const Result later = run({"grep", "-c", "libhotline-malloc", "/proc/self/maps"},
                           {.environment = {{"LD_PRELOAD", preload}, {"HOTLINE_MALLOC", "0:1"}}});
  EXPECT_EQ(later.status, 0);
  EXPECT_EQ(later.err, "");
}

TEST_F(HarmlessMalloc, HidesNoLeakFromAddressSanitizer) {
  const std::string program = compile("known_bytes.c", {"-fsanitize=address"});
  // Where the tests run under ASan themselves, its reports go to files.
  const Result result = expect_unchanged("ASAN_OPTIONS=$ASAN_OPTIONS:log_path=stderr " + program +
                                         " 5 2>&1 | grep -E '^(SUMMARY|allocated)'");
  EXPECT_THAT(result.out, HasSubstr("leaked"));
  EXPECT_GT(bytes("live").count("leak$"), 0);
}

TEST_F(HarmlessMalloc, LeavesAPluginItsOwnOperatorNew) {
  const std::string plugin =
      scratch.compile("tests/memory/programs/own_new.cpp", "own_new.so", {"-shared", "-fPIC"}, "g++");
  EXPECT_EQ(expect_unchanged(compile("hazards.c") + " plugin " + plugin + " use_new").out, "own new\ndone\n");
}

TEST_F(HarmlessMalloc, SurvivesASignalThatAllocatesAndForksInsideTheSampler) {
  EXPECT_EQ(record_alloc({compile("hazards.c", {"-rdynamic"}), "signals"}).out, "done\n");
  EXPECT_NEAR(megabytes(bytes("live"), "take_in_parent"), 8, 0.4) << bytes("live");
}

TEST_F(HarmlessMalloc, SurvivesTheProgramsOwnSandbox) {
  record_alloc({compile("hazards.c"), "sandbox"});
  EXPECT_NEAR(megabytes(bytes("live"), "take_in_sandbox"), 8, 0.4) << bytes("live");
}

TEST_F(HarmlessMalloc, GoesOnWhenTheRecorderIsKilled) {
  Child recorder(alloc_command({compile("hazards.c"), "gated"}), options());
  recorder.wait_for("ready");
  recorder.signal(SIGKILL);
  open("gate");
  open("second gate");
  recorder.wait_for("done");
  EXPECT_THAT(recorder.err(), Not(HasSubstr("ld.so")));
}

TEST_F(HarmlessMalloc, GoesOnWhileTheRecorderIsStoppedAndLosesNoFree) {
  // Without perf events the recorder is a tracer, which could be stopped while it holds the program.
  if (!is_root()) GTEST_SKIP() << "needs root";
  Child recorder(alloc_command({compile("hazards.c"), "gated"}), options());
  recorder.wait_for("ready");
  recorder.signal(SIGSTOP);
  ASSERT_TRUE(eventually([&] { return process_state(recorder.pid()) == 'T'; }));
  open("gate");
  recorder.wait_for("passed");
  recorder.signal(SIGCONT);
  open("second gate");
  EXPECT_EQ(recorder.finish().status, 0);
  const Stacks alloc = bytes("alloc");
  EXPECT_GT(alloc.count("not sampled: the recorder could not keep up"), 0) << alloc;
  EXPECT_NEAR(megabytes(alloc, "take_in_parent"), 8, 0.4) << alloc;
  EXPECT_NEAR(static_cast<double>(alloc.total()) / (2500 * 255 * 1e5), 1, 0.01) << alloc;
  EXPECT_EQ(bytes("live").count("take_in_parent|gated$"), 0) << bytes("live");
}

TEST_F(HarmlessMalloc, SaysThatAProgramIsStatic) {
  expect_one_message(record_alloc({compile("hazards.c", {"-static"}), "spin"}), "is linked statically");
}

TEST_F(HarmlessMalloc, SaysThatAProgramHasItsOwnAllocator) {
  const std::string own = scratch.write("own.c", R"(
      #include <stddef.h>
      void* __libc_malloc(size_t);
      void* malloc(size_t size) { return __libc_malloc(size); })");
  expect_one_message(record_alloc({compile("hazards.c", {own}), "spin"}), "has an allocator linked into it");
}

TEST_F(HarmlessMalloc, SaysThatTheEnvironmentWasCleared) {
  expect_one_message(record_alloc({"env", "-i", compile("hazards.c"), "spin"}),
                     "without Hotline's LD_PRELOAD");
}

TEST_F(HarmlessMalloc, SaysThatAnotherAllocatorComesFirst) {
  if (!std::filesystem::exists(kJemalloc)) GTEST_SKIP() << "needs jemalloc";
  const std::string script = "LD_PRELOAD=libjemalloc.so.2:$LD_PRELOAD " + compile("hazards.c") + " spin";
  expect_one_message(record_alloc({"sh", "-c", script}), "comes before Hotline's sampler");
}

TEST_F(HarmlessMalloc, SaysThatAProcessIsOutOfReach) {
  Child recorder(alloc_command({"env", "-u", "HOTLINE_MALLOC", compile("hazards.c"), "spin_after_gate"}),
                 options());
  recorder.wait_for("malloc is not measured");
  open("gate");
  expect_one_message(recorder.finish(), "cannot share System V memory");
}

TEST_F(HarmlessMalloc, SaysThatItCannotAttach) {
  const Child program({compile("hazards.c"), "spin_after_gate"}, options());
  program.wait_for("ready");
  Child recorder(record_command({"--alloc", "-p", program.pid_text()}), options());
  recorder.wait_for("recording with");
  open("gate");
  expect_one_message(recorder.finish(), "'hotline record --alloc -- COMMAND'");
}

TEST_F(HarmlessMalloc, LeavesAVmItsOwnTotals) {
  if (find_program("java").empty() || find_program("php").empty()) GTEST_SKIP() << "needs Java and PHP";
  // Without breakpoints, any bytes would be malloc's.
  RunOptions denied = options();
  denied.before_exec = deny_perf_events;
  const auto mallocs_bytes = [&](const Arguments& command) {
    const Result result = run(alloc_command(command), denied);
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.err, Not(HasSubstr("malloc is not measured")));
    int64_t total = 0;
    for (const Measure& measure : read_profile().measures) {
      for (const Sample& sample : measure.samples) total += sample.weight;
    }
    return total;
  };
  EXPECT_EQ(mallocs_bytes({"php", "-n", "-r", "exit(getenv('HOTLINE_MALLOC') ? 1 : 0);"}), 0);
  // Only the shell's own. Either VM takes megabytes.
  EXPECT_LT(mallocs_bytes({"sh", "-c", "java -version && php -n -r 'echo 1;'"}), 200'000);
}

TEST_F(HarmlessMalloc, SaysThatRubysOwnHeapIsLeftOut) {
  if (find_program("ruby").empty()) GTEST_SKIP() << "needs Ruby";
  const Result result = record_alloc({"ruby", "--disable-gems", "-e", "def fill = 'x' * 50_000_000; fill"});
  EXPECT_THAT(result.err, HasSubstr("Ruby's own heap is not measured"));
  EXPECT_NEAR(megabytes(bytes("alloc"), ""), 55, 6) << bytes("alloc");
}

}  // namespace
}  // namespace hotline::testing
