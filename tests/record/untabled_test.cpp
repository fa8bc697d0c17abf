// Code that has no unwind tables.

#include "record/ways.h"

namespace hotline::testing {
namespace {

const Arguments kNoTables{"-g0", "-fno-asynchronous-unwind-tables"};

class Untabled : public Recording {
 protected:
  Way way() const override { return kPerf; }

  std::string musl_program(const Arguments& flags) const {
    return scratch.compile("tests/record/programs/untabled.c", "untabled", kNoTables + flags, "musl-gcc");
  }
  static bool has_musl() { return run({"sh", "-c", "command -v musl-gcc"}).status == 0; }
};

// Each of the program's functions has one chain of callers.
void expect_true_callers(const Stacks& all) {
  EXPECT_GE(all.complete_share(), 99) << all.matching("truncated");
  EXPECT_EQ(all.count("perhaps frames"), 0) << all.matching("perhaps frames");
  const std::string main = "^_start;([^;]*libc_start[^;]*;)+main;";
  const std::pair<std::string, std::string> kChains[] = {
      {"compare", main + "in_library;[^;]*qsort.*;compare"},
      {"snprintf", main + "in_library;_*snprintf"},
      {"worker", "^_*clone3?;start(_thread)?;worker(;leaf|;seconds_on.*|;_*clock_gettime.*|;.*pause.*)?$"},
      {"handler", main + "in_signal;.*raise.*;__restore_rt;handler"},
      {"by_hand", main + "in_assembly;by_hand(;leaf)?$"},
      {"at_the_end", main + "at_the_end"}};
  for (const auto& [function, chain] : kChains) {
    const Stacks those = all.matching(";_*" + function + "(;|$)");
    EXPECT_GT(those.total(), 0) << function;
    EXPECT_EQ(those.count(chain), those.count("^[^[]")) << those;
  }
}

TEST_F(Untabled, StaticMusl) {
  if (!has_musl()) GTEST_SKIP() << "musl-tools is not installed";
  expect_true_callers(record({musl_program({"-static"}), "0.15"}));
}

// Here printf often leaves a page untouched, at which perf's copies end until the recorder next wakes.
class UntabledWithHoles : public Untabled {
 protected:
  Way way() const override { return is_root() ? kBpf : kPtrace; }
};

TEST_F(UntabledWithHoles, StrippedMuslIsAsWhole) {
  if (!has_musl()) GTEST_SKIP() << "musl-tools is not installed";
  for (const Arguments& flags : {Arguments{"-s", "-static"}, {"-s", "-Os"}}) {
    const Stacks stacks = record({musl_program(flags), "0.1"});
    EXPECT_GE(stacks.complete_share() - stacks.share("perhaps frames"), 99) << stacks.matching("truncated");
    // The loader's stages jump to each other, and leave no way back.
    EXPECT_EQ(stacks.matching(R"(untabled\+)").count("perhaps frames"), 0) << stacks;
    EXPECT_GT(stacks.share(";__restore_rt;"), 10) << stacks;
  }
}

TEST_F(Untabled, GlibcGivesTheSameChainsWithItsTablesAndWithout) {
  const std::string binary = program("untabled", {"-g0", "-static"});
  expect_true_callers(record({binary, "0.1"}));
  ASSERT_EQ(run({"objcopy", "-R", ".eh_frame", "-R", ".eh_frame_hdr", binary}).status, 0);
  expect_true_callers(record({binary, "0.1"}));
}

}  // namespace
}  // namespace hotline::testing
