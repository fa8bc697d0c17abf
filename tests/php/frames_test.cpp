#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include <fstream>
#include <set>

#include "php_support.h"
#include "support/paths.h"
#include "support/racing.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

// What runs before the script, such as loading libraries, is no part of what a test claims of it.
Stacks script_stacks(const PhpScratch& scratch, const Arguments& options = {}) {
  return Stacks(scratch.profile(), options + Arguments{"--ignore", "gate.php"}).matching("\\.php|PHP");
}

void expect_hot_line(const PhpScratch& scratch, const Php& php) {
  const Stacks all(scratch.profile(), {"--by", "line"});
  const Stacks stacks = script_stacks(scratch, {"--by", "line"});
  ASSERT_GT(stacks.total(), 200) << all;
  const auto at = [](const std::string& mark) {
    return "^hot_line.php [^;]*;run [^;]*" + marked_line("hot_line.php", "call") + ";arithmetic [^;]*" +
           marked_line("hot_line.php", mark) + "$";
  };
  EXPECT_GE(stacks.share(at("hot")) + stacks.share(at("loop")), 90) << stacks;
  // What the loop's own opcodes cost depends on the PHP and the CPU.
  const double in_loop =
      share_by_address(scratch.profile(), php, "^ZEND_(PRE_INC|POST_INC|FREE|IS_SMALLER|JMPNZ)_");
  EXPECT_GT(all.share(at("loop")), in_loop - 1) << all;
  // The line also has its part of the code between the handlers.
  EXPECT_LT(all.share(at("loop")), 1.25 * in_loop + 2) << all;
  const double script_share = 100.0 * stacks.total() / all.total();
  EXPECT_GE(self_share(scratch.profile(), "handler", "^ZEND_\\w+_SPEC"), 0.9 * script_share);
  EXPECT_GE(self_share(scratch.profile(), "opcode", "^ZEND_(ADD|MUL|MOD)$"), 0.6 * script_share);
}

// Samples whose PHP frames are no path through calls.php.
int64_t count_impossible(const Stacks& stacks) {
  std::map<std::string, std::set<std::string>> callees;
  std::ifstream graph(source_path("tests/php/programs/calls.txt"));
  for (std::string line; std::getline(graph, line);) {
    const std::vector<std::string> names = absl::StrSplit(line, ' ');
    for (size_t i = 1; i < names.size(); ++i) {
      callees[names[0]].insert(names[i]);
      callees[names[i]];
    }
  }
  int64_t impossible = 0;
  for (const auto& [stack, count] : stacks.lines()) {
    std::string caller = "-";
    bool possible = true;
    for (std::string frame : std::vector<std::string>(absl::StrSplit(stack, ';'))) {
      if (frame.starts_with("{closure")) frame = "{closure}";
      if (!callees.contains(frame) && caller != "-") continue;  // C code, or the kernel.
      possible = possible && callees.at(caller).contains(frame);
      if (possible) caller = frame;
    }
    if (!possible) impossible += count;
  }
  return impossible;
}

void expect_possible_stacks(const PhpScratch& scratch) {
  const Stacks stacks = script_stacks(scratch);
  ASSERT_GT(stacks.total(), 1500) << stacks;
  EXPECT_LE(count_impossible(stacks), stacks.total() / 500) << stacks;
  EXPECT_EQ(stacks.count("PHP frames were not copied"), 0) << stacks;
  for (const char* leaf : {";a3", ";B::b3", ";c2", ";d2;d3", ";E::__get", ";f2"})
    EXPECT_GT(stacks.count(leaf), 0) << leaf;
}

class PhpFrames : public EachPhp {
 protected:
  PhpScratch scratch_;
};

TEST_P(PhpFrames, HotLineAndItsHandlers) {
  const RacesAProcess racing;
  record_php(scratch_, GetParam(), {"hot_line.php", "0.5"});
  expect_hot_line(scratch_, GetParam());
}

TEST_P(PhpFrames, OnlyStacksThatCanExist) {
  record_php(scratch_, GetParam(), {"calls.php", "0.7"}, {.record_options = {"-F", "4999"}, .gated = true});
  expect_possible_stacks(scratch_);
}

TEST_P(PhpFrames, EveryKindOfFrame) {
  const RacesAProcess racing;
  const Php& php = GetParam();
  EXPECT_THAT(record_php(scratch_, php, {"features.php"}, {.gated = true}).err,
              Not(HasSubstr("generated code")));
  const Stacks stacks(scratch_.profile());
  std::vector<std::string> expected = {
      R"(^features.php;App\\Kernel::handle;(App\\Kernel::\{closure\}|\{closure:App\\Kernel::handle\(\):\d+\});App\\spin$)",
      R"(^features.php;App\\Kernel::__call;App\\spin$)",
      R"(^features.php;App\\Kernel::__destruct;App\\spin$)",
      R"(^features.php;class@anonymous::anonymous;App\\spin$)",
      R"(^features.php;included.php;App\\spin$)",
      R"(^features.php;features.php\(\d+\) : eval\(\)'d code;App\\spin$)",
      R"(^features.php;Generator::current;App\\outer;App\\middle;App\\inner;App\\spin$)",
      R"(^features.php;usort;App\\compare;App\\spin$)",
      R"(^features.php;App\\repeat;App\\hashing;md5($|;))",
      R"(^features.php;App\\repeat;App\\matching;preg_match($|;))",
      R"(^features.php;App\\repeat;App\\trimming;trim$)",
      R"(^features.php;App\\repeat;App\\collecting;gc_collect_cycles;\[garbage collection\])",
      R"(^features.php;App\\repeat;App\\compiling;\[compiling\])",
      R"(^App\\spin$)"};
  if (php.version >= "8.1") {
    expected.emplace_back(R"(^features.php;Fiber::start;App\\in_fiber;App\\spin$)");
    expected.emplace_back(R"(^features.php;Fiber::resume;App\\in_fiber;App\\spin$)");
  }
  for (const std::string& pattern : expected) EXPECT_GE(stacks.count(pattern), 8) << pattern << stacks;
  const Stacks deep = stacks.matching(R"(^features.php;(App\\recurse;)+App\\spin$)");
  ASSERT_GE(deep.total(), 8) << stacks;
  EXPECT_EQ(std::ranges::count(deep.lines()[0].first, ';'), 1002);
  EXPECT_EQ(stacks.count(R"(^\[truncated.*App|\[unknown: PHP f)"), 0) << stacks;

  const Stacks lines(scratch_.profile(), {"--by", "line"});
  for (const std::string& pattern :
       {marked_line("features.php", "outer") + ";[^;]*" + marked_line("features.php", "middle") +
            ";App.inner",
        marked_line("features.php", "include") + ";[^;]*" + marked_line("included.php", "included"),
        marked_line("features.php", "closure") + ";[^;]*closure",
        marked_line("features.php", "usort") + ";usort;"}) {
    EXPECT_GE(lines.count(pattern), 8) << pattern << lines;
  }

  const Stacks with_vm(scratch_.profile(), {"--vm-frames"});
  EXPECT_GE(
      with_vm.count(
          R"(^_start;.*;execute_ex;(\w+;)?features.php;(\w+;)?usort;.*zend_call_function;execute_ex;(\w+;)*App\\compare;App\\spin)"),
      8)
      << with_vm.matching("usort");
}

Arguments with_jit(const Php& php, const char* mode) {
  return php.with_opcache() + Arguments{"-d", mode, "-d", "opcache.jit_buffer_size=16M"};
}

TEST_P(PhpFrames, UnderTheJitOnlyTheFunctionIsNamed) {
  const Php& php = GetParam();
  if (php.version < "8.0") GTEST_SKIP() << "the JIT came with PHP 8.0";
  for (const char* mode : {"opcache.jit=tracing", "opcache.jit=function"}) {
    SCOPED_TRACE(mode);
    const Arguments jit = with_jit(php, mode);
    record_php(scratch_, php, {"hot_line.php", "0.3"}, {.php_options = jit, .gated = true});
    const Stacks lines = script_stacks(scratch_, {"--by", "line"});
    EXPECT_GE(
        lines.share("^hot_line.php [^;]*;run [^;]*" + marked_line("hot_line.php", "call") + ";arithmetic$"),
        85)
        << lines;
    const Stacks with_vm = script_stacks(scratch_, {"--vm-frames"});
    // The call VM calls that code, where the hybrid VM jumps to it.
    const std::string frames = php.version == kCallVmPhp.version
                                   ? R"(execute_ex;hot_line.php;run;arithmetic;\[JIT code\])"
                                   : R"(\[JIT code\];hot_line.php;run;arithmetic)";
    EXPECT_GE(with_vm.share("^_start;.*;zend_execute;" + frames), 85) << with_vm;

    record_php(scratch_, php, {"calls.php", "0.55"},
               {.php_options = jit, .record_options = {"-F", "4999"}, .gated = true});
    const Stacks stacks = script_stacks(scratch_);
    EXPECT_LE(count_impossible(stacks), stacks.total() / 500) << stacks;
    EXPECT_GT(stacks.count(";c1;array_map;"), 20) << stacks;
  }
}

TEST_P(PhpFrames, UnderTheJitAFramelessBuiltinHasItsOwnTimeAndNoMore) {
  const Php& php = GetParam();
  if (php.version < "8.4") GTEST_SKIP() << "frameless calls came with PHP 8.4";
  for (const char* mode : {"opcache.jit=tracing", "opcache.jit=function"}) {
    SCOPED_TRACE(mode);
    const Arguments jit = with_jit(php, mode);
    EXPECT_THAT(record_php(scratch_, php, {"frameless.php"}, {.php_options = jit}).err,
                HasSubstr("opcache.jit=off"));
    const Stacks lines = script_stacks(scratch_, {"--by", "line"});
    for (const auto& [function, builtin] : {std::pair("trimming", "trim"), {"searching", "in_array"}}) {
      const Stacks stacks = lines.matching(function);
      EXPECT_GE(stacks.share(marked_line("frameless.php", function) + ";" + builtin + "($|;)"), 90) << stacks;
    }
    // Its saved opline stays at a frameless call while the JIT's helpers do the work.
    const Stacks after = lines.matching("looking_up");
    EXPECT_GE(after.total(), 50) << lines;
    EXPECT_LE(after.share(";trim"), 5) << after;
  }
}

INSTANTIATE_TEST_SUITE_P(Php, PhpFrames, ::testing::ValuesIn(php_versions()), php_test_name);

class PhpJitCalls : public PhpFrames {};

TEST_P(PhpJitCalls, HaveALineWhereTheCallProvesIt) {
  for (const char* mode : {"opcache.jit=tracing", "opcache.jit=function"}) {
    SCOPED_TRACE(mode);
    record_php(scratch_, GetParam(), {"jit_calls.php"},
               {.php_options = with_jit(GetParam(), mode), .record_options = {"-F", "2999"}, .gated = true});
    const Stacks lines = script_stacks(scratch_, {"--by", "line", "--vm-frames"}).matching("JIT code");
    EXPECT_GE(lines.share("^_start;"), 90) << lines;
    for (const char* function : {"by_helper", "by_handler"})
      EXPECT_GE(lines.matching(function).share(marked_line("jit_calls.php", function)), 80) << lines;
    const Stacks unsaved = lines.matching("unsaved");
    EXPECT_GE(unsaved.total(), 30) << lines;
    EXPECT_LE(unsaved.share(marked_line("jit_calls.php", "earlier")), 10) << unsaved;
  }
}

// The JIT was written anew for 8.4.
INSTANTIATE_TEST_SUITE_P(Php, PhpJitCalls,
                         ::testing::Values(Php{"8.0"}, Php{"8.2"}, Php{"8.5"}, kThreadSafePhp, kCallVmPhp),
                         php_test_name);

class PhpCallVm : public PhpFrames {};

// It is launched, so its first samples come before the recorder can know where its threads keep their state.
TEST_P(PhpCallVm, HotLineAndOnlyStacksThatCanExist) {
  const RacesAProcess racing;
  record_php(scratch_, GetParam(), {"hot_line.php", "0.5"});
  expect_hot_line(scratch_, GetParam());
  record_php(scratch_, GetParam(), {"calls.php", "0.7"}, {.record_options = {"-F", "4999"}, .gated = true});
  expect_possible_stacks(scratch_);
}

INSTANTIATE_TEST_SUITE_P(Php, PhpCallVm, ::testing::Values(kCallVmPhp), php_test_name);

const Php kDebianPhp{"8.2"};

TEST(PhpAsOrdinaryUser, HotLineAndItsHandlers) {
  const RacesAProcess racing;
  const PhpScratch scratch;
  record_php(scratch, kDebianPhp, {"hot_line.php", "0.6"},
             {.record_options = {"-F", "2999"}, .ordinary_user = true});
  expect_hot_line(scratch, kDebianPhp);
}

TEST(PhpAsOrdinaryUser, OnlyStacksThatCanExist) {
  const PhpScratch scratch;
  record_php(scratch, kDebianPhp, {"calls.php", "1.5"},
             {.record_options = {"-F", "2999"}, .ordinary_user = true, .gated = true});
  expect_possible_stacks(scratch);
}

TEST(PhpWithOpcache, NamesTheHandlersThatTheOptimiserChose) {
  const PhpScratch scratch;
  record_php(scratch, kDebianPhp, {"hot_line.php", "0.5"}, {.php_options = kDebianPhp.with_opcache()});
  expect_hot_line(scratch, kDebianPhp);
  EXPECT_GT(self_share(scratch.profile(), "handler", "^ZEND_\\w+_LONG_"), 0.5);
}

TEST(PhpWithOpcache, TheJitIsKnownInEveryMemoryModel) {
  const PhpScratch scratch;
  for (const std::string model : {"posix", "shm"}) {
    const Arguments jit{"-d", "opcache.jit=tracing",
                        "-d", "opcache.jit_buffer_size=16M",
                        "-d", "opcache.preferred_memory_model=" + model};
    record_php(scratch, kDebianPhp, {"hot_line.php", "0.3"},
               {.php_options = kDebianPhp.with_opcache() + jit});
    const Stacks stacks = script_stacks(scratch);
    EXPECT_GE(stacks.share("^hot_line.php;run;arithmetic$"), 85) << model << stacks;
  }
}

TEST(PhpRecording, KeepsTheOpcodesOfSampledFunctionsButNoStrings) {
  const PhpScratch scratch;
  record_php(scratch, kDebianPhp, {"hot_line.php", "0.2"});
  const std::string dump = run_hotline({"dump", scratch.profile()}).out;
  EXPECT_THAT(dump, ContainsRegex(R"(ZEND_MUL.*\$a, 31 => T[0-9]+)"));
  EXPECT_THAT(dump, ContainsRegex(R"(ZEND_JMPNZ.*T[0-9]+, @[0-9]+)"));
  EXPECT_THAT(dump, ContainsRegex("ZEND_INIT_FCALL.*arithmetic"));
  EXPECT_THAT(dump, Not(HasSubstr("ready")));
}

TEST(PhpRecording, NamesAScriptThatIsGoneBeforeItsSamplesAreRead) {
  const RacesAProcess racing;
  const PhpScratch scratch;
  scratch.write("short.php",
                "<?php require 'clock.php'; function brief() { for ($i = 0; $i < 3e6; $i++); } brief();");
  record_php(scratch, kDebianPhp, {"short.php"}, {.record_options = {"-F", "2999"}});
  const Stacks stacks(scratch.profile());
  EXPECT_GT(stacks.count("^short.php;brief"), 0) << stacks;
  EXPECT_EQ(stacks.count("not copied in time"), 0) << stacks;
}

TEST(PhpRecording, SaysThatXdebugIsLoaded) {
  const std::string folder = runtime_path("php8.2-xdebug");
  if (folder.empty()) GTEST_SKIP() << "Xdebug is absent; scripts/unpack.sh test fetches it";
  const PhpScratch scratch;
  const Arguments xdebug{"-d", "zend_extension=" + folder + "/usr/lib/php/20220829/xdebug.so"};
  EXPECT_THAT(record_php(scratch, kDebianPhp, {"hot_line.php", "0.3"}, {.php_options = xdebug}).err,
              HasSubstr("Xdebug is loaded"));
  const Stacks stacks = script_stacks(scratch);
  EXPECT_GE(stacks.share("^hot_line.php;xdebug_execute_ex;run;xdebug_execute_ex;arithmetic"), 80) << stacks;
  EXPECT_THAT(record_php(scratch, kDebianPhp, {"hot_line.php", "0.05"}).err, Not(HasSubstr("Xdebug")));
}

TEST(PhpRecording, SaysSoWhereAStackIsTooDeep) {
  const PhpScratch scratch;
  scratch.write("deep.php", R"(<?php require 'clock.php';
    function down($depth) {
      if ($depth) down($depth - 1);
      else while (cpu_seconds() < 0.5) for ($i = 0; $i < 1e5; $i++);
    }
    down(50000);)");
  record_php(scratch, kDebianPhp, {"deep.php"}, {.record_options = {"-F", "199"}});
  const Stacks stacks(scratch.profile());
  EXPECT_GT(stacks.count(R"(^\[truncated: PHP stack too deep to copy\];(\[unknown[^;]*;)?down;down;)"), 20);
  EXPECT_EQ(stacks.count("^down"), 0);
}

TEST(PhpRecording, RealCodeHasCompleteStacks) {
  const PhpScratch scratch;
  record_php(scratch, kDebianPhp, {"parser.php", "1.5"},
             {.php_options = {"-d", "extension=tokenizer"}, .gated = true});
  const Stacks stacks = script_stacks(scratch);
  EXPECT_GE(stacks.share("^parser.php"), 99.5) << stacks;
  EXPECT_LE(stacks.share(R"(\[unknown: PHP)"), 0.5) << stacks;
  // A PHP frame has no line only in the instant of a call or a return.
  const Stacks lines = script_stacks(scratch, {"--by", "line"});
  EXPECT_LE(lines.share(R"(PhpParser\\[^;(]*(;|$))"), 2) << lines;
  EXPECT_GT(stacks.share(R"(PhpParser\\ParserAbstract::doParse)"), 20) << stacks;
}

TEST(PhpRecording, SaysSoWherePerfEventsCannotCopyFrames) {
  const PhpScratch scratch;
  const Result result =
      record_php(scratch, kDebianPhp, {"hot_line.php", "0.4"}, {.record_options = {"--capture", "perf"}});
  EXPECT_THAT(result.err, HasSubstr("--capture perf cannot copy"));
  const Stacks stacks(scratch.profile());
  EXPECT_GT(stacks.share(R"(^\[unknown: PHP frames were not copied\])"), 70) << stacks;
  EXPECT_EQ(stacks.count("arithmetic"), 0) << stacks;
}

TEST(PhpRecording, ListsTheInstructionsOfALargeProgramsLaterFunctions) {
  const PhpScratch scratch;
  record_php(scratch, kDebianPhp, {"large.php"}, {.record_options = {"-F", "999"}, .gated = true});
  const auto listing = [&](const std::string& name) {
    return run_hotline({"annotate", "--asm", name, scratch.profile()}).out;
  };
  EXPECT_THAT(listing("late_caller"), ContainsRegex(R"(ZEND_ADD.*\$of_function)"));
  EXPECT_THAT(listing("{closure}"), ContainsRegex(R"(ZEND_ADD.*\$of_closure)"));
}

TEST(PhpRecording, FollowsPhpIntoOtherNamespaces) {
  if (run({"unshare", "--mount", "--pid", "--fork", "true"}).status != 0) GTEST_SKIP() << "needs root";
  const PhpScratch scratch;
  // The program is at a path that exists only inside.
  Child php(
      {"unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c",
       R"(mkdir inside && mount -t tmpfs none inside && cp "$0" inside/php && exec inside/php -n hot_line.php 60)",
       kDebianPhp.program()},
      {.directory = scratch.path()});
  php.wait_for("ready");
  Stacks stacks = [&] {
    EXPECT_EQ(run_hotline({"record", "-o", scratch.profile(), "-p", php.pid_text(), "-d", "1"}).status, 0);
    return Stacks(scratch.profile());
  }();
  EXPECT_GT(stacks.share("^hot_line.php;run;arithmetic"), 80) << stacks;
}

}  // namespace
}  // namespace hotline::testing
