#include <gmock/gmock.h>

#include "support/run.h"
#include "support/scratch.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

const Arguments kCommands{"record", "count",  "top",  "report",    "annotate", "view",
                          "diff",   "export", "dump", "symbolize", "map",      "doctor"};

TEST(Help, EachCommandHasExamplesAndAPlaceInTheManual) {
  const std::string manual = run_hotline({"generate", "man"}).out;
  for (const std::string& command : kCommands) {
    const Result help = run_hotline({command, "--help"});
    EXPECT_EQ(help.status, 0);
    EXPECT_THAT(help.out, ::testing::ContainsRegex("Examples:\n.*hotline " + command));
    EXPECT_THAT(manual, HasSubstr(".SS hotline " + command + "\n"));
  }
  EXPECT_THAT(run_hotline({"--version"}).out, ::testing::MatchesRegex("hotline [0-9.]+\n"));
}

TEST(Help, UsageErrorsExitWithTwo) {
  EXPECT_EQ(run_hotline({}).status, 2);
  EXPECT_EQ(run_hotline({"recrod"}).status, 2);
  EXPECT_THAT(run_hotline({"recrod"}).err, HasSubstr("there is no command 'recrod'"));
  EXPECT_EQ(run_hotline({"report", "--by", "colour"}).status, 2);
}

TEST(Help, ANumberWithALeadingZeroIsDecimal) {
  const Scratch scratch;
  const Result result = run_hotline({"record", "-p", "099999999"}, {.directory = scratch.path()});
  EXPECT_THAT(result.err, HasSubstr("process 99999999"));
}

TEST(Help, BashCompletesCommandsOptionsAndChoices) {
  const auto complete = [script = run_hotline({"generate", "bash"}).out](const std::string& line) {
    return run({"bash", "-c", script + "COMP_WORDS=(" + line + R"(); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
               _hotline hotline "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}")"})
        .out;
  };
  EXPECT_EQ(complete("hotline rec"), "record\n");
  EXPECT_EQ(complete("hotline record --wa"), "--wall\n");
  EXPECT_EQ(complete("hotline record --capture p"), "perf ptrace\n");
}

}  // namespace
}  // namespace hotline::testing
