#include <absl/strings/str_join.h>
#include <gmock/gmock.h>

#include "report/made_profile.h"
#include "support/paths.h"

// What needs a real terminal: `top`, colour, and fitting the screen.

namespace hotline::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// A tmux server of our own, with one shell in a window of 80 by 24.
class OnScreen : public ::testing::Test {
 protected:
  void SetUp() override {
    if (find_program("tmux").empty()) GTEST_SKIP() << "tmux is not installed";
    tmux({"new-session", "-d", "-x", "80", "-y", "24", "env -u NO_COLOR PS1='> ' sh"});
    ASSERT_TRUE(shows(">"));
  }
  void TearDown() override {
    if (!IsSkipped()) tmux({"kill-server"});
  }

  std::string tmux(const Arguments& arguments) const {
    Arguments command{"tmux", "-u", "-f", "/dev/null", "-S", scratch.path("tmux")};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run(command, {.directory = scratch.path()}).out;
  }
  void type_hotline(const Arguments& arguments, const std::string& before = "") const {
    const std::string command = "'" + absl::StrJoin(hotline_command(arguments), "' '") + "'";
    tmux({"send-keys", "clear; " + before + command + "; echo status $?", "Enter"});
  }
  std::string screen() const { return tmux({"capture-pane", "-p", "-e"}); }
  ::testing::AssertionResult shows(const std::string& text) const {
    if (eventually([&] { return screen().find(text) != std::string::npos; }))
      return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "no '" << text << "' in:\n" << screen();
  }

  const Scratch scratch;
};

TEST_F(OnScreen, ReportFitsAndUsesColourUnlessToldNotTo) {
  MadeProfile made;
  for (int i = 0; i < 100; ++i) made.add("f" + std::to_string(i) + std::string(99, 'x') + "@a.c:1", 1);
  type_hotline({"report", made.save()});
  ASSERT_TRUE(shows("status 0"));
  EXPECT_THAT(screen(), AllOf(HasSubstr("100 samples"), HasSubstr("\x1b[")));
  type_hotline({"report", made.save(), "--focus", "f1"}, "NO_COLOR=1 ");
  ASSERT_TRUE(shows("11 samples"));
  ASSERT_TRUE(shows("status 0"));
  EXPECT_THAT(screen(), Not(HasSubstr("\x1b[")));
}

TEST_F(OnScreen, TopSwitchesBetweenFunctionsLinesAndOpcodes) {
  if (find_program("php").empty()) GTEST_SKIP() << "php is not installed";
  const Child php({"php", source_path("tests/report/programs/hashing.php"), "60000"});
  type_hotline({"top", "-p", php.pid_text()});
  ASSERT_TRUE(shows("digest"));
  tmux({"send-keys", "l"});
  EXPECT_TRUE(shows("$state = (($state * 1103515245"));
  tmux({"send-keys", "o"});
  EXPECT_TRUE(shows("ZEND_MOD"));
  tmux({"send-keys", "Space", "f"});
  EXPECT_TRUE(shows("PAUSED"));
  tmux({"send-keys", "q"});
  ASSERT_TRUE(shows("status 0"));
  EXPECT_THAT(screen(), HasSubstr("digest"));
  EXPECT_EQ(tmux({"display-message", "-p", "#{alternate_on} #{cursor_flag}"}), "0 1\n");
}

TEST_F(OnScreen, TopLeavesTheTerminalAsItWasAfterCtrlC) {
  const Child target({scratch.compile("tests/report/programs/hashing.c", "hashing"), "60000"});
  type_hotline({"top", "-p", target.pid_text()}, "trap : INT; ");
  ASSERT_TRUE(shows("scramble"));
  tmux({"send-keys", "C-c"});
  ASSERT_TRUE(shows("status 0"));
  tmux({"send-keys", "typed-and-echoed"});
  EXPECT_TRUE(shows("typed-and-echoed"));
}

TEST(Top, PrintsPlainTablesToAPipeUntilTheTargetEnds) {
  const Scratch scratch;
  auto target = std::make_unique<Child>(
      Arguments{scratch.compile("tests/report/programs/hashing.c", "hashing"), "60000"});
  Child top(hotline_command({"top", "-p", target->pid_text(), "--by", "line"}));
  top.wait_for("return state / divisor");
  target.reset();
  const Result result = top.finish();
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace hotline::testing
