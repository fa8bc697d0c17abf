// A gate on real runs. One that goes wrong would give a smaller total than a whole one, and must not pass.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "count/counted.h"
#include "support/arguments.h"
#include "support/deny_perf.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

// It misbehaves as $FAULT says, half way through.
constexpr const char* kScript = R"(<?php
for ($i = 0; $i < 300000; ++$i);
if (getenv('FAULT') == 'throw') throw new Exception();
if (getenv('FAULT') == 'crash') exec('kill -SEGV ' . getmypid());
if (getenv('FAULT') == 'exec') pcntl_exec('/bin/true');
if (getenv('FAULT') == 'hang') {
  pcntl_async_signals(true);
  pcntl_signal(SIGTERM, fn() => exit(0));
  for (echo_once(); ; ) sleep(1);
}
for ($i = 0; $i < 300000; ++$i);
function echo_once() { echo "hanging\n"; }
)";

class CountGate : public ::testing::Test {
 protected:
  CountGate() { scratch_.write("work.php", kScript); }

  Result count(const std::string& file, const std::string& script) const {
    return run_hotline({"count", "-o", file, "--", "sh", "-c", script}, options_);
  }
  Result gate() const { return run_hotline({"diff", "old", "new", "--fail-above", "2"}, options_); }
  // What the gate says of `script`, which it must refuse.
  std::string refusal_of(const std::string& script) const {
    count("new", script);
    const Result result = gate();
    EXPECT_EQ(result.status, 1) << script << "\n" << result.err;
    return result.err;
  }

  const Scratch scratch_;
  RunOptions options_{.directory = scratch_.path()};
};

class CountGateAs : public CountGate, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "root" && !is_root()) GTEST_SKIP() << "this needs root";
    options_.ordinary_user = GetParam() != "root";
    if (GetParam() == "denied") options_.before_exec = deny_perf_events;
  }
};

TEST_P(CountGateAs, PassesOnlyAWholeRunOfPhp) {
  count("old", "php work.php; php work.php; true");
  count("new", "php work.php; php -r 'shell_exec(\"true\");'; php work.php; true");
  const Result whole = gate();
  EXPECT_EQ(whole.status, 0) << whole.err;
  EXPECT_THAT(whole.err, HasSubstr("work inside built-in functions and native methods is not counted"));

  EXPECT_THAT(refusal_of("php work.php; php -n work.php"), HasSubstr("without the agent"));
  EXPECT_THAT(refusal_of("php work.php; true"), HasSubstr("counted 2 runtimes, and the new only 1"));
  EXPECT_THAT(refusal_of("php work.php; FAULT=throw php work.php"), HasSubstr("and the new with status 255"));
  EXPECT_THAT(refusal_of("FAULT=throw php work.php; php work.php"),
              HasSubstr("ended with status 255: none → 1"));
  EXPECT_THAT(refusal_of("FAULT=crash php work.php; php work.php"), HasSubstr("PHP was killed or crashed"));
  EXPECT_THAT(refusal_of("php work.php; ulimit -f 1; php work.php"), HasSubstr("no more room"));
  EXPECT_THAT(refusal_of("php work.php; ulimit -f 0; php work.php"), HasSubstr("temporary folder full"));
}

// Nothing else tells: the old run had no such process either.
TEST_P(CountGateAs, FindsAFurtherRuntimeWithoutTheAgent) {
  count("old", "php work.php");
  // Two copies of `true` stand for runtimes that end at once.
  std::filesystem::copy(find_program("true"), scratch_.path("php9"));
  std::filesystem::copy(find_program("true"), scratch_.path("python4"));
  EXPECT_THAT(refusal_of("php work.php; env -i ./php9"), ContainsRegex("started without the agent.*/php9"));
  EXPECT_THAT(refusal_of("php work.php; LD_PRELOAD= ./python4"),
              ContainsRegex("started without the agent.*/python4"));
  EXPECT_THAT(refusal_of("php work.php; php -n -r ''"), ContainsRegex("started without the agent.*/php"));
}

TEST_P(CountGateAs, FindsAnOrphanWithoutTheAgent) {
  count("old", "php work.php");
  // It lives on until its input ends, which is after the count.
  const std::string orphan = "setsid -f php -n -r 'echo PHP_EOL; fgets(STDIN);'";
  const std::string pipe = scratch_.path("in");
  ASSERT_EQ(mkfifo(pipe.c_str(), 0), 0);
  std::filesystem::permissions(pipe, std::filesystem::perms::all);
  const UniqueFd input(open(pipe.c_str(), O_RDWR | O_CLOEXEC));
  EXPECT_THAT(refusal_of("php work.php; env -i " + orphan + " <in | head -1"),
              ContainsRegex("started without the agent.*/php"));
}

TEST_P(CountGateAs, PassesOnlyAWholeRunOfJava) {
  scratch_.compile_java(source_path("tests/count/programs/Traps.java"));
  count("old", "java Traps; java Traps");
  EXPECT_THAT(refusal_of("java Traps; mkfifo out; java Traps hang >out & read line <out; kill -9 $!; wait"),
              HasSubstr("JVMs that were killed or crashed"));
  EXPECT_THAT(refusal_of("java Traps; env -i $(command -v java) Traps"), HasSubstr("without the agent"));
}

INSTANTIATE_TEST_SUITE_P(, CountGateAs, ::testing::Values("root", "user", "denied"),
                         [](const auto& info) { return info.param; });

TEST_F(CountGate, AJvmsStatusAndOptionsCountEvenIfAScriptHidesThem) {
  scratch_.compile_java(source_path("tests/count/programs/Traps.java"));
  count("old", "java Traps; true");
  EXPECT_THAT(refusal_of("java -ea Traps; true"), HasSubstr("differ in Java's assertions: none → -ea"));
  EXPECT_THAT(refusal_of("mkfifo out; java Traps hang >out & read line <out; kill $!; wait"),
              HasSubstr("ended with status 143: none → 1"));
}

TEST_F(CountGate, RefusesARunThatWasStoppedEvenIfItLeftInGoodOrder) {
  count("old", "exec php work.php");
  options_.environment["FAULT"] = "hang";
  Child child(hotline_command({"count", "-o", "new", "--", "php", "work.php"}), options_);
  child.wait_for("hanging");
  child.signal(SIGTERM);
  EXPECT_EQ(child.finish().status, 0);
  const Result result = gate();
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("what stopped the run from outside: none → signal 15"));
}

TEST_F(CountGate, APhpThatBecomesAnotherProgramIsWhole) {
  count("old", "FAULT=exec php work.php");
  count("new", "FAULT=exec php work.php");
  EXPECT_EQ(gate().status, 0);
}

TEST_F(CountGate, RefusesOtherSettingsOfPhp) {
  count("old", "php work.php");
  EXPECT_THAT(refusal_of("php -dzend.assertions=1 work.php"), HasSubstr("differ in zend.assertions"));
  const std::string cached = "php -dopcache.enable_cli=1 -dopcache.file_update_protection=";
  EXPECT_THAT(refusal_of(cached + "0 work.php"), HasSubstr("differ in opcache: off → optimization_level 0x"));
  count("old", cached + "1000 work.php");
  EXPECT_THAT(gate().err, HasSubstr("files that opcache left alone"));
}

TEST_F(CountGate, RefusesARunWithXdebugAgainstOneWithout) {
  const std::string xdebug = runtime_path("php8.2-xdebug");
  if (xdebug.empty()) GTEST_SKIP() << "Xdebug is missing; see scripts/unpack.sh";
  const std::string php = "php8.2 -dzend_extension=" + xdebug + "/usr/lib/php/20220829/xdebug.so ";
  count("old", php + "work.php");
  EXPECT_THAT(refusal_of("php8.2 work.php"), HasSubstr("such as Xdebug: on → off"));
  count("old", php + "-dxdebug.mode=off work.php");
  EXPECT_EQ(gate().status, 0);
}

TEST_F(CountGate, RefusesARunThatFilledItsTemporaryFolder) {
  if (!is_root()) GTEST_SKIP() << "this needs root";
  scratch_.compile_java(source_path("tests/count/programs/Traps.java"));
  count("old", "php work.php; java Traps");
  const std::string small = scratch_.path("small");
  std::filesystem::create_directory(small);
  options_.environment["TMPDIR"] = small;
  options_.before_exec = [&] {
    if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount("tmpfs", small.c_str(), "tmpfs", 0, "size=64m") != 0) {
      _exit(77);
    }
  };
  const Result full =
      count("new", "php work.php; cat /dev/zero >small/filler 2>&-; java Traps 2>err; php work.php 2>>err");
  if (full.status == 77) GTEST_SKIP() << "this cannot mount a file system";
  EXPECT_THAT(gate().err, ContainsRegex("cannot apply --fail-above.*temporary folder full"));
  EXPECT_THAT(scratch_.read("err"), Not(HasSubstr("hotline: ")));
}

TEST_F(CountGate, AFailedCountLeavesNothingToPass) {
  count("old", "php work.php");
  const auto expect_no_file = [&](const Arguments& command, const std::string& folder) {
    count("new", "php work.php");
    RunOptions options = options_;
    options.environment["TMPDIR"] = folder;
    EXPECT_NE(run_hotline(Arguments{"count", "-o", "new", "--"} + command, options).status, 0);
    EXPECT_FALSE(std::filesystem::exists(scratch_.path("new"))) << command.back();
    EXPECT_EQ(gate().status, 1);
  };
  expect_no_file({"true"}, scratch_.path());
  expect_no_file({"pph"}, scratch_.path());
  expect_no_file({"php", "work.php"}, scratch_.path("missing"));
  expect_no_file({"sh", "-c", "kill -9 $PPID"}, scratch_.path());
}

TEST_F(CountGate, ARecordingKnowsHowItsCommandEnded) {
  const auto record = [&](const std::string& file, const Arguments& more) {
    run_hotline(Arguments{"record", "-F", "5000", "-o", file} + more, options_);
  };
  record("old", {"--", "php", "work.php"});
  record("new", {"--", "sh", "-c", "php work.php; exit 4"});
  EXPECT_THAT(gate().err, HasSubstr("the old run ended with status 0, and the new with status 4"));
  record("new", {"--capture", "ptrace", "--", "sh", "-c", "php work.php; kill -ABRT $$"});
  EXPECT_THAT(gate().err, HasSubstr("the new run ended with signal 6"));
}

}  // namespace
}  // namespace hotline::testing
