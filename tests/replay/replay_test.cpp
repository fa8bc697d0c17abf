// Each runtime and version is frozen at a known stack, and replayed once its process is gone. A frozen run
// holds this machine's binaries, so it is made here; it stays in build/frozen, for the fuzzer and the
// sanitizers.

#include "formats/frozen/replay.h"

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "damaged_run.h"
#include "profile/labels.h"
#include "support/arguments.h"
#include "support/node.h"
#include "support/paths.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

constexpr const char* kPrograms = "tests/replay/programs/";

struct Case {
  std::string runtime;  // As runtime_path() knows it, unless it is Debian's.
  std::string source;
};
void PrintTo(const Case& each, std::ostream* out) { *out << each.runtime; }

// The program's own frames, root first, and any that are not known. Empty for a stack without either.
std::string frames_as_text(const Profile& profile, StackId id, const std::string& source) {
  std::string text;
  // A function that jumps to the BEAM's shared code, as it does to yield, leaves no frame of its own.
  bool is_in_erlang_stub = false;
  for (; id != StackId::none; id = profile[id].caller) {
    for (const Frame& frame : profile[profile[id].location].frames) {
      const Function& function = profile[frame.function];
      const std::string_view file = base_name(profile[file_of(profile, frame)]);
      const bool is_beneath = function.runtime == RuntimeKind::kernel || profile[id].vm_frame ||
                              frame.kind == FrameKind::activity || frame.kind == FrameKind::stub ||
                              profile[function.file].starts_with("node:");
      is_in_erlang_stub |= frame.kind == FrameKind::stub && function.runtime == RuntimeKind::erlang;
      if (is_beneath ||
          (function.runtime == RuntimeKind::native && (file != source || source == "toy_jit.c")))
        continue;
      text.insert(0, profile[function.name] +
                         (frame.line == 0 ? "" : fmt::format(" {}:{}", file, frame.line)) + "\n");
    }
  }
  return is_in_erlang_stub ? "" : text;
}

class Frozen : public ::testing::TestWithParam<Case> {
 protected:
  // Empty if that version is not installed.
  static std::string tool(const std::string& name) {
    const std::string& runtime = GetParam().runtime;
    if (runtime == "php-8.2") return find_program("php8.2");
    if (runtime == "python-3.11") return "/usr/bin/python3.11";
    if (runtime == "ruby-3.1") return find_program("ruby3.1");
    const std::string home = runtime == "openjdk-17" ? kDebianJdk : runtime_path(runtime);
    const std::string path = home + (runtime == "erlang-base" ? "/usr/bin/" : "/bin/") + name;
    return !home.empty() && std::filesystem::exists(path) ? path : "";
  }

  Arguments prepare() const {
    const std::string& source = GetParam().source;
    if (source == "toy_jit.c") return {scratch.compile("tests/jitmap/programs/toy_jit.c", "toy"), "steady"};
    if (source == "steady.c") return {scratch.compile(kPrograms + source, "steady")};
    scratch.copy(source_path(kPrograms + source));
    if (source == "steady.php") return {tool("php"), "-n", source};
    if (source == "steady.py") return {tool("python"), source};
    if (source == "steady.js") return {tool("node"), "--allow-natives-syntax", source};
    if (source == "steady.rb") return {tool("ruby"), "--disable-gems", source};
    const bool is_java = source == "Steady.java";
    Arguments compiler = is_java ? Arguments{tool("javac"), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"}
                                 : Arguments{tool("erlc")};
    if (compiler[0].empty()) return compiler;
    EXPECT_EQ(run(compiler + Arguments{source}, options).status, 0);
    return is_java ? Arguments{tool("java"), "-Xbatch", "-XX:+UnlockDiagnosticVMOptions",
                               "-XX:+DebugNonSafepoints", "Steady"}
                   : Arguments{tool("erl"), "-noshell", "-run", "steady", "main"};
  }

  void freeze(const Arguments& command) const {
    const Child target(command, options);
    target.wait_for("ready");
    // Out of the call that said "ready", and past what the VM's other threads had left to do.
    ASSERT_TRUE(let_run(target.pid(), 100 * kMillisecond));
    Child recorder(hotline_command({"record", "--freeze", "run", "-p", target.pid_text()}), options);
    recorder.wait_for("Ctrl-C ends it");
    ASSERT_TRUE(let_run(target.pid(), 60 * kMillisecond));
    recorder.signal(SIGINT);
    ASSERT_EQ(recorder.finish().status, 0);
  }

  Scratch scratch;
  const RunOptions options{.directory = scratch.path(),
                           .environment = {{"HOME", scratch.path()}, {"ERL_FLAGS", "+S 1 +sbwt none"}}};
};

INSTANTIATE_TEST_SUITE_P(, Frozen,
                         ::testing::ValuesIn(std::vector<Case>{{"native", "steady.c"},
                                                               {"jitdump", "toy_jit.c"},
                                                               {"openjdk-8", "Steady.java"},
                                                               {"openjdk-11", "Steady.java"},
                                                               {"openjdk-17", "Steady.java"},
                                                               {"openjdk-21", "Steady.java"},
                                                               {"openjdk-25", "Steady.java"},
                                                               {"php-7.4", "steady.php"},
                                                               {"php-8.0", "steady.php"},
                                                               {"php-8.1", "steady.php"},
                                                               {"php-8.2", "steady.php"},
                                                               {"php-8.4", "steady.php"},
                                                               {"php-8.4-zts", "steady.php"},
                                                               {"php-8.4-call", "steady.php"},
                                                               {"php-8.5", "steady.php"},
                                                               {"python-3.10", "steady.py"},
                                                               {"python-3.11", "steady.py"},
                                                               {"python-3.12", "steady.py"},
                                                               {"python-3.13", "steady.py"},
                                                               {"python-3.14", "steady.py"},
                                                               {"python-3.15", "steady.py"},
                                                               {"python-freethreading-3.13", "steady.py"},
                                                               {"python-freethreading-3.14", "steady.py"},
                                                               {"nodejs-18", "steady.js"},
                                                               {"nodejs-20", "steady.js"},
                                                               {"nodejs-22", "steady.js"},
                                                               {"nodejs-24", "steady.js"},
                                                               {"nodejs-25", "steady.js"},
                                                               {"nodejs-26", "steady.js"},
                                                               {"erlang-base", "steady.erl"},
                                                               {"erlang-26", "steady.erl"},
                                                               {"erlang-27", "steady.erl"},
                                                               {"erlang-28", "steady.erl"},
                                                               {"erlang-29", "steady.erl"},
                                                               {"ruby-3.1", "steady.rb"},
                                                               {"ruby-3.2", "steady.rb"},
                                                               {"ruby-3.3", "steady.rb"},
                                                               {"ruby-3.4", "steady.rb"},
                                                               {"ruby-4.0", "steady.rb"}}),
                         [](const auto& info) {
                           std::string name = info.param.runtime;
                           std::ranges::replace_if(
                               name, [](char each) { return each == '-' || each == '.'; }, '_');
                           return name;
                         });

TEST_P(Frozen, ReplaysToItsKnownFramesAndSurvivesDamage) {
  const Arguments command = prepare();
  if (command[0].empty()) GTEST_SKIP() << GetParam().runtime << " is not installed; see ./dev runtimes";
  ASSERT_NO_FATAL_FAILURE(freeze(command));
  std::filesystem::create_directories(build_path("frozen"));
  // The fuzzer holds all that are kept in memory, and each of Node's takes over 100 MB.
  if (GetParam().source != "steady.js" || GetParam().runtime == kNewestNode) {
    std::filesystem::copy_file(scratch.path("run"), build_path("frozen/" + GetParam().runtime),
                               std::filesystem::copy_options::overwrite_existing);
  }
  std::string damage;
  const std::string entries = unpack_frozen(as_bytes(scratch.read("run")), damage);
  std::filesystem::remove_all(scratch.path());

  const std::string& source = GetParam().source;
  const auto stacks_of = [&](FrozenRun&& run) {
    const Profile profile = replay(run, source == "steady.c").profile;
    std::map<std::string, int64_t> stacks;
    for (const Sample& sample : profile.samples)
      stacks[frames_as_text(profile, sample.stack, source)] += sample.weight;
    stacks.erase("");
    return stacks;
  };
  const auto sound = stacks_of(FrozenRun(as_bytes(entries)));
  const std::string expected = read_file(source_path(kPrograms + source + ".txt")).value();
  EXPECT_THAT(sound, ::testing::ElementsAre(::testing::Pair(expected, ::testing::Ge(20))));

  std::mt19937 random(1);
  int harmed = 0;
  for (const int spacing : {1, 4, 64}) {
    std::vector<uint8_t> faults(4000);
    for (size_t i = 0; i < faults.size(); ++i) faults[i] = random() % (i % 4 == 0 ? spacing : 256);
    harmed += stacks_of(DamagedRun(as_bytes(entries), faults)) != sound;
  }
  EXPECT_GT(harmed, 0);
}

class Freezing : public ::testing::Test {
 protected:
  Result freeze(const Arguments& command) const {
    return run_hotline(Arguments{"record", "--freeze", "run", "--"} + command, {.directory = scratch.path()});
  }
  Scratch scratch;
};

TEST_F(Freezing, AReplayGivesWhatTheRecordingHasFromStartToExit) {
  if (find_program("php8.2").empty() || find_program("java").empty()) GTEST_SKIP() << "needs PHP and Java";
  const std::string toy = scratch.compile("tests/jitmap/programs/toy_jit.c", "toy");
  const Result result = freeze({"sh", "-c",
                                fmt::format("php8.2 -n {} 0.2; java -version; {} buffered",
                                            source_path("tests/php/programs/calls.php"), toy)});
  EXPECT_THAT(result.err, HasSubstr("run will hold memory of the profiled processes"));
  EXPECT_EQ(std::filesystem::status(scratch.path("run")).permissions(), std::filesystem::perms(0600));
  const Stacks recorded(scratch.path("profile.hotline"), {"--by", "line", "--vm-frames"});
  EXPECT_GT(recorded.count("calls.php"), 0);
  EXPECT_GT(recorded.count("toy.src"), 0);
  const Stacks replayed(scratch.path("run"), {"--by", "line", "--vm-frames"});
  EXPECT_EQ(std::set(replayed.lines().begin(), replayed.lines().end()),
            std::set(recorded.lines().begin(), recorded.lines().end()));
}

// Kept for the fuzzer too.
TEST(FrozenAllocations, ReplayAsTheyWereRecorded) {
  if (find_program("javac").empty()) GTEST_SKIP() << "needs Java";
  const Scratch scratch;
  const RunOptions here{.directory = scratch.path()};
  run({"javac", "-J-XX:TieredStopAtLevel=1", "-d", ".",
       source_path("tests/hotspot/programs/Allocating.java")},
      here);
  const Result result = run_hotline(
      {"record", "--alloc", "--freeze", "run", "--", "java", "-Xmx64m", "Allocating", "100", "1"}, here);
  if (result.err.find("memory is not measured") != std::string::npos) GTEST_SKIP() << result.err;
  const Stacks recorded(scratch.path("profile.hotline"), {"--event", "alloc", "--by", "line"});
  const Stacks replayed(scratch.path("run"), {"--event", "alloc", "--by", "line"});
  EXPECT_GT(recorded.count("Allocating"), 0);
  EXPECT_EQ(std::set(replayed.lines().begin(), replayed.lines().end()),
            std::set(recorded.lines().begin(), recorded.lines().end()));
  std::filesystem::create_directories(build_path("frozen"));
  std::filesystem::copy_file(scratch.path("run"), build_path("frozen/allocations"),
                             std::filesystem::copy_options::overwrite_existing);
}

TEST_F(Freezing, ACutFileSaysSo) {
  freeze({"true"});
  const std::string whole = scratch.read("run");
  const Result result = run_hotline({"report", scratch.write("cut", whole.substr(0, whole.size() / 2))});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("it is cut short"));
}

TEST_F(Freezing, NeverTakesTheRecordingsPlace) {
  const Result result =
      run_hotline({"record", "--freeze", "./profile.hotline", "--", "true"}, {.directory = scratch.path()});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("a file of its own"));
}

}  // namespace
}  // namespace hotline::testing
