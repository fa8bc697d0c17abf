// Workloads whose split of time is known, on every back end.

#include "record/ways.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

using Shares = RecordingEachWay;
INSTANTIATE_TEST_SUITE_P(, Shares, ::testing::Values(kBpf, kPerfAsRoot, kPerf, kPtrace, kPtraceByTimer),
                         way_name);

std::string at_marked_line(const std::string& function, const std::string& marker) {
  return function + R"( \([^;]*split\.c:)" +
         std::to_string(line_of("tests/record/programs/split.c", marker)) + R"(\))";
}

TEST_P(Shares, ByInlinedFunctionAndByLine) {
  const Stacks functions = record({program("split"), "1.5"});
  EXPECT_NEAR(functions.share("^_start;.*;main;run;half"), 50, 5) << functions;
  EXPECT_NEAR(functions.share("^_start;.*;main;run;nested;innermost"), 30, 5) << functions;
  EXPECT_NEAR(functions.share("^_start;.*;main;run;two_lines"), 20, 5) << functions;

  const Stacks lines(file(), {"--by", "line"});
  EXPECT_NEAR(lines.share(at_marked_line("half", "50 percent")), 50, 5) << lines;
  EXPECT_NEAR(lines.share(at_marked_line("innermost", "30 percent")), 30, 5) << lines;
  EXPECT_NEAR(lines.share(at_marked_line("two_lines", "15 percent")), 15, 5) << lines;
  EXPECT_NEAR(lines.share(at_marked_line("two_lines", "one twentieth")), 5, 3) << lines;
}

TEST_P(Shares, AroundASystemCallEveryTenMicroseconds) {
  const Stacks all = record({program("system_calls"), "1.5"});
  const Stacks stacks = all.matching("main;(after_call|between_calls|before_call)");
  // The call itself takes 4% or so. Samples that drift to it would add to that.
  EXPECT_GT(stacks.total(), 0.91 * all.total()) << all;
  EXPECT_NEAR(stacks.share("main;after_call"), 20, 5) << stacks;
  EXPECT_NEAR(stacks.share("main;between_calls"), 60, 5) << stacks;
  EXPECT_NEAR(stacks.share("main;before_call"), 20, 5) << stacks;
}

// Long enough that what a crowded tracer still owes the threads at their end does not weigh.
TEST_P(Shares, BetweenThreads) {
  const Stacks stacks = record({program("split"), "1.2", "3"}, {"--by", "thread"});
  EXPECT_NEAR(stacks.share("^[^;]*worker.*;start_thread;run"), 66.7, 5) << stacks;
  EXPECT_NEAR(stacks.share(";main;run"), 33.3, 5) << stacks;
  EXPECT_NEAR(stacks.total() + lost_samples(read_profile()), 10800, 1080);
}

TEST_P(Shares, AttachedToAllThreads) {
  const Child target({program("split"), "60", "2"}, run_options());
  target.wait_for("started");
  const Result result = try_record({"-F", "3000", "-d", "0.5", "-p", target.pid_text()});
  ASSERT_EQ(result.status, 0) << result.err;
  const Stacks stacks(file());
  EXPECT_GT(stacks.share("^_start;.*;main;run;"), 10) << stacks;
  EXPECT_GT(stacks.share("^[a-z_]*clone3?;start_thread;run;"), 10) << stacks;
  EXPECT_GT(stacks.complete_share(), 99) << stacks;
  EXPECT_EQ(process_state(target.pid()), 'R');
}

TEST_P(Shares, CPythonStacksAreComplete) {
  const std::string script = scratch.write("busy.py", R"(
import json, os, re, time
os.fork()
while time.process_time() < 1.5:
    compile(open(json.decoder.__file__).read(), "decoder", "exec")
    json.loads(json.dumps([re.sub("a+", "b", str(n) * 20) for n in range(500)]))
try:
    os.wait()
except ChildProcessError:
    pass
)");
  ASSERT_EQ(try_record({"--", "/usr/bin/python3", script}).status, 0);
  const Stacks stacks(file(), {"--vm-frames"});
  // One sample in a few thousand is taken where no stack can be had, as in a fault on a new stack page.
  const std::string cut = R"(\[truncated|\[unknown: C frames)";
  EXPECT_LE(stacks.share(cut), 0.3) << stacks.matching(cut);
  EXPECT_GT(stacks.share("^_start;.*;Py_RunMain;.*_PyEval_EvalFrameDefault"), 90) << stacks;
  if (!way().ordinary_user) {
    EXPECT_EQ(lost_samples(read_profile()), 0);
  }
}

TEST_P(Shares, KernelFramesOnlyWithPrivileges) {
  const Stacks stacks = record({"dd", "if=/dev/zero", "of=/dev/null", "bs=512", "count=400000"});
  if (way().ordinary_user) {
    EXPECT_EQ(stacks.count("vfs_read"), 0) << stacks;
  } else {
    EXPECT_GT(stacks.count("__libc_start_main.*read;entry_SYSCALL_64.*;vfs_read"), 0) << stacks;
  }
}

}  // namespace
}  // namespace hotline::testing
