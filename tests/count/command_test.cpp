#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>

#include "count/counted.h"
#include "support/arguments.h"
#include "support/paths.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class CountCommand : public ::testing::Test {
 protected:
  void compile_traps() const { scratch_.compile_java(source_path("tests/count/programs/Traps.java")); }
  Result in_scratch(const Arguments& command) const { return run(command, {.directory = scratch_.path()}); }

  // A copy of the program in the installed layout, with those of its libraries whose names begin so.
  std::string install(const std::string& prefix, const std::string& libraries) const {
    fs::create_directories(scratch_.path(prefix + "/bin"));
    fs::create_directories(scratch_.path(prefix + "/lib/hotline"));
    fs::copy(build_path("hotline"), scratch_.path(prefix + "/bin"));
    for (const fs::path& library : fs::directory_iterator(build_path("lib/hotline"))) {
      if (library.filename().string().starts_with(libraries))
        fs::copy(library, scratch_.path(prefix + "/lib/hotline"));
    }
    return scratch_.path(prefix + "/bin/hotline");
  }

  const Scratch scratch_;
  const std::string recording_ = scratch_.path("profile.hotline");
  const std::string agent_ = "-agentpath:" + build_path("lib/hotline/libhotline-jvm.so");
  const std::string script_ = (scratch_.copy(source_path("tests/count/programs/included.php")),
                               scratch_.copy(source_path("tests/count/programs/traps.php")));
};

TEST_F(CountCommand, FollowsAScriptIntoBothRuntimes) {
  compile_traps();
  const Counted counts(
      scratch_,
      {"sh", "-c", "php traps.php features; php traps.php features; java Traps constructors; exit 9"});
  EXPECT_EQ(counts.result.status, 9);
  EXPECT_THAT(counts.result.err, Not(HasSubstr("Picked up")));
  EXPECT_EQ(counts.calls("App\\multiply"), 2000);
  EXPECT_EQ(counts.calls("Traps$Derived.<init>"), 40'000);
  EXPECT_EQ(counts.profile.header.unit, "bytecodes");
  EXPECT_THAT(
      counts.result.err,
      ::testing::EndsWith(std::to_string(Stacks(recording_).total()) + " bytecode instructions in " +
                          std::to_string(counts.profile.call_counts.size()) + " methods executed.\n"));
  EXPECT_EQ(Stacks(recording_, {"--only", "^Traps\\$"}).total(), 10'000 * (41 + 21));
  EXPECT_THAT(run_hotline({"report", recording_, "--by", "opcode", "--only", "^Traps\\$"}).out,
              HasSubstr("idiv"));
}

TEST_F(CountCommand, OnlyGivesTheSameCountsForWhatItSelects) {
  compile_traps();
  scratch_.copy(source_path("tests/count/programs/traps.py"));
  const Arguments command{
      "sh", "-c", "php traps.php features; java Traps constructors threads; /usr/bin/python3 traps.py forks"};
  const Counted all(scratch_, command);
  const auto only = [&](const Arguments& options) {
    return Counted(in_scratch(hotline_command(Arguments{"count"} + options + Arguments{"--"} + command)),
                   recording_);
  };
  std::map<std::string, int64_t> expected;
  for (const char* prefix : {"Traps$", "App\\multiply", "forks.<locals>.fork"}) {
    ASSERT_THAT(all.instructions(prefix), Not(::testing::IsEmpty())) << prefix;
    expected.merge(all.instructions(prefix));
  }
  EXPECT_EQ(
      only({"--only", "^Traps\\$", "--only", R"(App\\mul[t]iply|^forks\.<locals>\.fork$)"}).instructions(""),
      expected);
  EXPECT_EQ(only({"--only", "^Traps\\.work$"}).by_thread("Traps.work"), all.by_thread("Traps.work"));
  // No text is certain to be in a match.
  EXPECT_EQ(only({"--only", "^[w-x][n-o][q-r].$"}).instructions(""), all.instructions("work"));
  const Result wrong = in_scratch(hotline_command({"count", "--only", "(", "--", "echo", "ran"}));
  EXPECT_EQ(wrong.status, 2);
  EXPECT_EQ(wrong.out, "");
}

TEST_F(CountCommand, FollowsJavaIntoItsChildrenAndRepeatsItself) {
  compile_traps();
  const Counted first(scratch_, {"java", "Traps", "child", "locks", "threads"});
  const Counted second(scratch_, {"java", "Traps", "child", "locks", "threads"});
  EXPECT_EQ(first.profile.processes.size(), 1 + 2);
  EXPECT_EQ(first.self("Traps$ByField.<clinit>"), 4);
  EXPECT_EQ(first.instructions("Traps"), second.instructions("Traps"));
  EXPECT_TRUE(fs::exists(recording_ + ".old"));
}

TEST_F(CountCommand, TheAgentWorksAlone) {
  compile_traps();
  const Result table = in_scratch({"java", agent_, "Traps", "constructors"});
  EXPECT_EQ(table.out, "");
  EXPECT_THAT(table.err, HasSubstr(" 410000 Traps$Derived <init> (I)V\n"));
  EXPECT_THAT(table.err,
              ContainsRegex("intrinsic.*\n[0-9]+ bytecode instructions in [0-9]+ methods executed.\n$"));
  EXPECT_THAT(in_scratch({"java", agent_ + "=total", "Traps"}).err, ::testing::MatchesRegex("[0-9]{5,}\n"));

  EXPECT_EQ(in_scratch({"java", agent_ + "=counts", agent_, "Traps", "constructors"}).err, "");
  EXPECT_EQ(Stacks(scratch_.path("counts")).count("^Traps\\$Derived"), 410'000);
  const std::string whole = scratch_.read("counts");
  const Result cut = run_hotline({"report", scratch_.write("cut", whole.substr(0, whole.size() / 2))});
  EXPECT_EQ(cut.status, 1);
  EXPECT_THAT(cut.err, HasSubstr("cut short"));
  EXPECT_THAT(in_scratch({"java", agent_ + "=no/such", "Traps"}).err, HasSubstr("cannot create"));
}

TEST_F(CountCommand, NeitherRuntimeIsAnErrorThatLosesNothing) {
  scratch_.write("profile.hotline", "earlier");
  const Result result = in_scratch(hotline_command({"count", "--", "echo", "hello"}));
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.out, "hello\n");
  EXPECT_THAT(result.err, HasSubstr("echo started no Java, PHP or Python"));
  EXPECT_THAT(in_scratch(hotline_command({"count", "--", "jaav"})).err, HasSubstr("cannot run jaav"));
  EXPECT_EQ(in_scratch(hotline_command({"count"})).status, 2);
  EXPECT_EQ(scratch_.read("profile.hotline.old"), "earlier");
}

TEST_F(CountCommand, KeepsTheCountsOfAnInterruptedRun) {
  compile_traps();
  const auto interrupted = [&](Arguments command) {
    command.insert(command.begin(), {"count", "--"});
    Child child(hotline_command(command), {.directory = scratch_.path()});
    child.wait_for("hanging");
    child.signal(SIGTERM);
    return Counted(child.finish(), recording_);
  };
  const Counted php = interrupted({"php", "-n", "traps.php", "hang"});
  EXPECT_EQ(php.result.status, 128 + SIGTERM);
  EXPECT_EQ(php.calls("App\\multiply"), 50);
  EXPECT_EQ(interrupted({"java", "Traps", "constructors", "hang"}).self("Traps$Base.<init>"), 210'000);
}

TEST_F(CountCommand, ListsAJvmThatWasKilled) {
  compile_traps();
  const Counted counts(
      scratch_,
      {"sh", "-c",
       "php traps.php features; mkfifo out; java Traps hang >out & read line <out; kill -9 $!; wait"});
  EXPECT_THAT(counts.notes(), HasSubstr("JVMs that were killed or crashed"));
}

// Hotline as built on a machine that had no PHP.
class CountAnotherPhp : public CountCommand {
 protected:
  Result count(const std::string& php, const std::string& path) const {
    return run(
        {hotline_, "count", "--", php, "-n", "traps.php", "features"},
        {.directory = scratch_.path(), .environment = {{"XDG_CACHE_HOME", scratch_.path()}, {"PATH", path}}});
  }

  const std::string hotline_ = install("usr", "libhotline-php.so");
  const std::string php_ = find_program("php8.2");
};

TEST_F(CountAnotherPhp, BuildsItsExtensionOnceAndTrustsOnlyTheUsersOwn) {
  const Result built = count(php_, "/usr/bin");
  EXPECT_EQ(built.out, "");
  EXPECT_EQ(Counted(built, recording_).calls("App\\multiply"), 1000);
  const fs::path cache = scratch_.path("hotline");
  ASSERT_EQ(std::distance(fs::directory_iterator(cache), {}), 1);
  EXPECT_EQ(Counted(count(php_, "/nowhere"), recording_).calls("App\\multiply"), 1000);

  for (const fs::path& path : {cache, fs::directory_iterator(cache)->path()}) {
    fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
    EXPECT_THAT(count(php_, "/nowhere").err, HasSubstr("a C compiler is needed to count it")) << path;
    fs::permissions(path, fs::perms::others_write, fs::perm_options::remove);
  }
  if (!is_root()) return;
  ASSERT_EQ(chown(cache.c_str(), 65534, 65534), 0);
  EXPECT_THAT(count(php_, "/nowhere").err, HasSubstr("a C compiler is needed to count it"));
  EXPECT_EQ(Counted(count(php_, "/usr/bin"), recording_).calls("App\\multiply"), 1000);
}

TEST_F(CountAnotherPhp, SaysWhatIsMissingOrWrong) {
  const std::string elsewhere = scratch_.copy(php_);
  const Result without_headers = count(elsewhere, "/usr/bin");
  EXPECT_THAT(without_headers.err, HasSubstr("install php8.2-dev"));
  EXPECT_EQ(without_headers.status, 1);

  fs::create_directories(scratch_.path("include/php/Zend"));
  scratch_.write("include/php/Zend/zend_extensions.h", "420220829");
  EXPECT_THAT(count(elsewhere, "/usr/bin").err,
              ContainsRegex("does not compile with the headers in .*error.*php.h"));
}

TEST_F(CountCommand, PhpRunsOnWithoutRoomForCounters) {
  const Result result = in_scratch(
      hotline_command({"count", "--", "sh", "-c", "ulimit -f 1; php traps.php features && echo done"}));
  EXPECT_EQ(result.out, "done\n");
  EXPECT_THAT(result.err, HasSubstr("no more room for counters"));
}

TEST_F(CountCommand, UnderSudoTheUserNeedNotReachTheAgents) {
  if (!is_root()) GTEST_SKIP() << "this needs root";
  compile_traps();
  const std::string hotline = install("private place", "lib");
  fs::permissions(scratch_.path("private place"), fs::perms::owner_all);
  const Counted counts(
      run({hotline, "count", "--", "sh", "-c", "id -u; php traps.php features; java Traps initialisers"},
          {.directory = scratch_.path(), .environment = {{"SUDO_UID", "65534"}, {"SUDO_GID", "65534"}}}),
      recording_);
  EXPECT_EQ(counts.result.out, "65534\n");
  EXPECT_EQ(counts.calls("App\\multiply"), 1000);
  EXPECT_EQ(counts.self("Traps$ByField.<clinit>"), 4);
}

TEST_F(CountCommand, ListsAChildThatBecameAnotherUser) {
  if (!is_root()) GTEST_SKIP() << "this needs root";
  const Counted counts(scratch_, {"sh", "-c", "php -r 'echo 1;'; setpriv --reuid=65534 php -r 'echo 2;'"});
  EXPECT_EQ(counts.result.out, "12");
  EXPECT_THAT(counts.result.err, ::testing::StartsWith("hotline: PHP"));
  EXPECT_THAT(counts.notes(), ContainsRegex("change of user.*: 1 of the"));
}

}  // namespace
}  // namespace hotline::testing
