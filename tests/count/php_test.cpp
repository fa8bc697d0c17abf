#include <gmock/gmock.h>

#include "count/counted.h"
#include "support/paths.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

class Php : public ::testing::TestWithParam<std::tuple<std::string, bool>> {
 protected:
  void SetUp() override {
    if (php_.empty()) GTEST_SKIP() << std::get<0>(GetParam()) << " is missing; see ./dev runtimes";
  }

  bool has_opcache() const { return std::get<1>(GetParam()); }

  bool has_extensions() const {
    return run({php_, "-r", "echo extension_loaded('pcntl') && extension_loaded('posix');"}).out == "1";
  }

  Arguments command(const std::string& what) const {
    Arguments command{php_};
    if (has_opcache()) {
      if (run({php_, "-m"}).out.find("OPcache") == std::string::npos)
        command.emplace_back("-dzend_extension=opcache");
      command.insert(command.end(),
                     {"-dopcache.enable_cli=1", "-dopcache.file_update_protection=0", "-dopcache.jit=tracing",
                      "-dopcache.jit_buffer_size=16M", "-dopcache.protect_memory=1"});
    }
    command.insert(command.end(), {source_path("tests/count/programs/traps.php"), what});
    return command;
  }

  const std::string php_ = runtime_program(std::get<0>(GetParam()), "php");
  const Scratch scratch_;
};

int64_t runs_anywhere(const Counted& counts, const std::string& opcode) {
  int64_t sum = 0;
  for (const Sample& sample : counts.profile.samples) {
    const Frame& frame = counts.profile[counts.profile[sample.stack].location].frames.front();
    if (counts.profile[frame.opcode] == opcode) sum += sample.weight;
  }
  return sum;
}

TEST_P(Php, CountsEveryKindOfCode) {
  const Counted counts(scratch_, command("features"));
  ASSERT_EQ(counts.result.status, 0) << counts.result.out << counts.result.err;
  // ZEND_RECV is skipped without a type; then ZEND_RECV_INIT, ZEND_MUL and ZEND_RETURN.
  EXPECT_EQ(counts.self("App\\multiply"), 3 * 1000);
  EXPECT_EQ(counts.runs("App\\typed", "ZEND_RECV"), 1000);
  EXPECT_EQ(counts.runs("App\\divide", "ZEND_MOD"), 1000);
  EXPECT_EQ(counts.runs("App\\divide", "ZEND_BW_XOR"), 750);
  EXPECT_EQ(counts.runs("App\\Greets::greet", "ZEND_BW_OR"), 1000);
  EXPECT_EQ(counts.runs("App\\Base::inherited", "ZEND_BW_AND"), 1000);
  EXPECT_EQ(counts.runs("App\\numbers", "ZEND_YIELD"), 70);
  EXPECT_EQ(counts.runs("included.php", "ZEND_BW_NOT"), 10);
  EXPECT_EQ(runs_anywhere(counts, "ZEND_SR"), 1000);  // The closure.
  EXPECT_EQ(runs_anywhere(counts, "ZEND_POW"), 10);   // The evaluated code.
  for (const char* name : {"App\\multiply", "App\\typed", "App\\divide"})
    EXPECT_EQ(counts.calls(name), 1000) << name;
  for (const char* name : {"App\\countDown", "App\\spin", "App\\numbers"})
    EXPECT_EQ(counts.calls(name), 10) << name;
  EXPECT_THAT(counts.notes(),
              HasSubstr(has_opcache() ? "with opcache, at optimization_level 0x" : "without opcache"));
  EXPECT_THAT(counts.notes(), ::testing::Not(HasSubstr("Not counted")));

  const int line = line_of("tests/count/programs/traps.php", "MULTIPLY");
  EXPECT_EQ(Stacks(scratch_.path("profile.hotline"), {"--by", "line"})
                .count("traps.php:" + std::to_string(line) + "\\)"),
            2000);
  EXPECT_EQ(Counted(scratch_, command("features")).instructions(""), counts.instructions(""));
}

TEST_P(Php, EachForkHasItsOwnCounts) {
  if (!has_extensions()) GTEST_SKIP() << "this PHP cannot fork";
  const Counted counts(scratch_, command("forks"));
  EXPECT_EQ(counts.result.status, 0) << counts.result.err;
  EXPECT_EQ(counts.calls("App\\multiply"), 21);
  EXPECT_EQ(counts.runs("included.php", "ZEND_BW_NOT"), 2);
  EXPECT_EQ(counts.profile.processes.size(), 1 + 2);
}

TEST_P(Php, WhatAnExceptionSkipsIsNotCounted) {
  const Counted counts(scratch_, command("exceptions"));
  ASSERT_EQ(counts.result.status, 0) << counts.result.out << counts.result.err;
  EXPECT_EQ(counts.runs("App\\throwing", "ZEND_ASSIGN_DIM"), 2 * 400);
  EXPECT_EQ(counts.runs("App\\throwing", "ZEND_FETCH_OBJ_R"), 300);
  EXPECT_EQ(counts.runs("App\\Magic::__get", "ZEND_RETURN"), 200);
  EXPECT_EQ(counts.runs("App\\throwing", "ZEND_BW_AND"), 200);
  EXPECT_EQ(counts.runs("App\\typed", "ZEND_RECV"), 200);
  EXPECT_EQ(counts.runs("App\\typed", "ZEND_MOD"), 100);
  EXPECT_EQ(counts.runs("App\\throwing", "ZEND_SR"), 100);
  if (!has_extensions()) return;
  const Counted interrupted(scratch_, command("signals"));
  EXPECT_EQ(interrupted.result.out, "75");
  EXPECT_EQ(interrupted.runs("App\\signals", "ZEND_BW_XOR"), 75);
  EXPECT_EQ(interrupted.runs("App\\signals", "ZEND_ADD"), 75);
}

TEST_P(Php, AWorkerThatHasGivenUpRootCanFork) {
  if (!is_root() || !has_extensions()) GTEST_SKIP() << "it takes root, and a PHP that can fork";
  const Counted counts(scratch_, command("forksAsNobody"));
  EXPECT_EQ(counts.result.status, 0) << counts.result.err;
  EXPECT_THAT(counts.notes(), ::testing::Not(HasSubstr("Not counted")));
  EXPECT_EQ(counts.calls("App\\multiply"), 3 * 20);
  EXPECT_EQ(counts.profile.processes.size(), 1 + 1 + 3);
}

TEST_P(Php, TheProgramSeesNoDifference) {
  const Counted counts(scratch_, command("lookAround"));
  EXPECT_EQ(counts.result.out, run(command("lookAround")).out);
  EXPECT_EQ(counts.result.status, 5);
  EXPECT_THAT(counts.result.err, ::testing::StartsWith("hotline: "));
}

TEST(PhpInAScript, OneThatNeverLoadsTheAgentIsNamed) {
  const Scratch scratch;
  const Counted counts(
      scratch, {"sh", "-c", "php8.2 -r 'echo 1;'; php8.2 -n -r 'echo 2;'; env -i php8.2 -r 'echo 3;'"},
      {.ordinary_user = true});
  EXPECT_EQ(counts.result.out, "123");
  EXPECT_THAT(counts.notes(), ::testing::ContainsRegex("started without the agent.*: [^ ]*/php8.2 2 times"));

  const Result alone =
      run_hotline({"count", "--", "sh", "-c", "php8.2 -n -r 'echo 2;'"}, {.directory = scratch.path()});
  EXPECT_EQ(alone.status, 1);
  EXPECT_THAT(alone.err, HasSubstr("started without the agent"));
  EXPECT_THAT(alone.err, ::testing::Not(HasSubstr("no Java, PHP or Python")));
}

INSTANTIATE_TEST_SUITE_P(, Php,
                         ::testing::Combine(::testing::Values("debian", "php-7.4", "php-8.0", "php-8.1",
                                                              "php-8.5", "php-8.4-zts"),
                                            ::testing::Bool()),
                         [](const auto& info) {
                           std::string name = std::get<0>(info.param);
                           std::erase_if(name, [](char each) { return std::isalnum(each) == 0; });
                           return name + (std::get<1>(info.param) ? "_opcache" : "");
                         });

}  // namespace
}  // namespace hotline::testing
