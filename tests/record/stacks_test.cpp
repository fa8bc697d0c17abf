// Places where unwinding is hard.

#include "record/ways.h"

namespace hotline::testing {
namespace {

class AwkwardStacks : public RecordingEachWay {
 protected:
  Stacks record_mode(const std::string& mode, const Arguments& flags = {}) {
    return sampled(record({program("awkward_stacks", flags), mode, "0.15"}));
  }
};
INSTANTIATE_TEST_SUITE_P(, AwkwardStacks, ::testing::Values(kBpf, kPerf, kPtrace), way_name);

TEST_P(AwkwardStacks, SignalHandler) {
  const Stacks stacks = record_mode("signal");
  EXPECT_GT(stacks.share("^_start;.*;main;in_signal;.*raise;.*;__restore_rt;handler;leaf"), 95) << stacks;
}

const std::string kFromSignalStack =
    "^(_start;.*;main|[a-z_]*clone3?;start_thread);.*in_signal_stack;.*;handler;leaf";

TEST_P(AwkwardStacks, SignalHandlerOnItsOwnStack) {
  const Stacks stacks = record_mode("signal-stack").matching("leaf");
  EXPECT_GT(stacks.share(way().capture == "perf" ? R"(^\[truncated: a signal handler runs on its own)"
                                                 : kFromSignalStack),
            99)
      << stacks;
}

class OrdinaryUser : public Recording {
 protected:
  Way way() const override { return {"auto", "auto", true}; }
};

TEST_F(OrdinaryUser, GetsPtraceWherePerfCutsStacks) {
  const std::string binary = program("awkward_stacks");
  for (const auto& [mode, whole] :
       std::map<std::string, std::string>{{"700kb", "^_start;.*;main;(descend;){701}leaf"},
                                          {"holes", "^_start;.*;main;with_holes;leaf"},
                                          {"signal-stack", kFromSignalStack}}) {
    ASSERT_EQ(try_record({"--", binary, mode, "0.6"}).status, 0);
    const Stacks stacks = Stacks(file()).matching("leaf");
    EXPECT_GT(stacks.share(whole), 90) << mode;
  }
  ASSERT_EQ(try_record({"--", binary, "vdso", "0.2"}).status, 0);
  EXPECT_EQ(read_profile().header.capture, "perf");
}

TEST_P(AwkwardStacks, Vdso) {
  const Stacks stacks = record_mode("vdso");
  EXPECT_GT(stacks.share("^_start;.*;main;in_vdso;seconds_on;_*clock_gettime;[^;]*(clock_gettime|vdso)"), 50)
      << stacks;
  EXPECT_GT(stacks.complete_share(), 99) << stacks;
}

TEST_P(AwkwardStacks, Plt) {
  for (const char* linker : {"-fuse-ld=bfd", "-fuse-ld=lld"}) {
    // It is one jump, on which the processor takes from a tenth of its interrupts to almost none.
    int64_t in_stub = 0;
    for (int round = 0; round < 20 && in_stub < 5; ++round) {
      const Stacks stacks = record_mode("plt", {linker});
      in_stub += stacks.count("srand48@plt");
      EXPECT_EQ(stacks.count("srand48@plt"), stacks.count("^_start;.*;main;in_plt;srand48@plt")) << stacks;
      EXPECT_GT(stacks.share("^_start;.*;main;in_plt"), 95) << linker << stacks;
    }
    EXPECT_GT(in_stub, 0) << linker;
  }
}

TEST_P(AwkwardStacks, CallThatNeverReturns) {
  const Stacks stacks = record_mode("noreturn", {"-falign-functions=1"});
  EXPECT_GT(stacks.share("^_start;.*;main;in_noreturn;never_returns;leaf"), 95) << stacks;
}

TEST_P(AwkwardStacks, RealignedFrame) {
  const Stacks stacks = record_mode("realigned");
  EXPECT_GT(stacks.share("^_start;.*;main;in_realigned;leaf"), 95) << stacks;
}

TEST_P(AwkwardStacks, CoroutineOfMakecontext) {
  const Stacks stacks = record_mode("coroutine");
  EXPECT_GT(stacks.share("^__start_context;leaf"), 95) << stacks;
}

TEST_P(AwkwardStacks, DebugFrameAlone) {
  const Stacks stacks = record_mode("signal", {"-fno-asynchronous-unwind-tables", "-gz"});
  EXPECT_GT(stacks.share("^_start;.*;main;in_signal;.*;handler;leaf"), 95) << stacks;
}

TEST_P(AwkwardStacks, DebugFrameInASeparateFile) {
  const std::string binary = program("split", {"-fno-asynchronous-unwind-tables"});
  scratch.shell(
      "objcopy --only-keep-debug split split.debug; objcopy -S --add-gnu-debuglink=split.debug split");
  const Stacks stacks = sampled(record({binary, "0.15"}));
  EXPECT_GT(stacks.share("^_start;.*;main;run;"), 95) << stacks;
}

TEST_P(AwkwardStacks, FramePointersAlone) {
  // two_lines is a leaf, and so has no frame even now.
  const Stacks stacks = sampled(record(
      {program("split", {"-g0", "-fno-asynchronous-unwind-tables", "-fno-omit-frame-pointer"}), "0.2"}));
  EXPECT_GT(stacks.share("^_start;.*;main;run"), 95) << stacks;
  EXPECT_GT(stacks.count("main;run;two_lines"), 0) << stacks;
  EXPECT_EQ(stacks.count("main;two_lines"), 0) << stacks;
}

TEST_P(AwkwardStacks, NeitherTablesNorFramePointers) {
  const Stacks stacks = record_mode("noreturn", {"-g0", "-fno-asynchronous-unwind-tables"});
  EXPECT_GT(stacks.share("^_start;.*;main;in_noreturn;never_returns;leaf"), 95) << stacks;
}

TEST_P(AwkwardStacks, StrippedCodeIsModuleAndOffset) {
  const Stacks stacks = record_mode("realigned", {"-s"});
  EXPECT_GT(stacks.share(R"(__libc_start_main.*(;\[unknown: awkward_stacks\+0x[0-9a-f]+\]){3})"), 95)
      << stacks;
}

TEST_P(AwkwardStacks, DeepStackIsWholeOrSaysSo) {
  const Stacks deep = record_mode("700kb");
  EXPECT_GT(deep.share(way().capture == "perf" ? R"(^\[truncated: stack copy full\];(descend;)+leaf)"
                                               : "^_start;.*;main;(descend;){701}leaf"),
            90);
  const Stacks deeper = record_mode("2mb");
  EXPECT_GT(deeper.share(R"(^\[truncated: stack copy full\];(descend;)+leaf)"), 85);
}

TEST_P(AwkwardStacks, UntouchedPages) {
  const Stacks stacks = record_mode("holes");
  EXPECT_GT(stacks.share(way().capture == "perf"
                             ? R"(^\[truncated: stack (not readable|copy full)\];with_holes;leaf)"
                             : "^_start;.*;main;with_holes;leaf"),
            95)
      << stacks;
}

}  // namespace
}  // namespace hotline::testing
