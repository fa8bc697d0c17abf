// A program whose threads stand still at known stacks, frozen and replayed in each version and way of
// linking.

#include <gmock/gmock.h>
#include <re2/re2.h>

#include <csignal>
#include <filesystem>
#include <set>
#include <sstream>

#include "base/clock.h"
#include "base/files.h"
#include "support/arguments.h"
#include "support/go.h"
#include "support/paths.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kSteady = "tests/go/programs/steady";

struct GoBuild {
  std::string name;
  std::string version;
  Arguments flags;
};

void PrintTo(const GoBuild& build, std::ostream* out) { *out << build.name; }

// Each stack that ends where a thread stands, as its frames with their lines if they are the program's own,
// and by name if they are those of the runtime that cross stacks.
std::set<std::string> standing_stacks(const std::string& profile) {
  static const RE2 own(R"((\S+) \(.*\b((?:steady|lib|dep)\.(?:go|c):\d+)\))");
  static const RE2 crossing(
      R"((runtime\.(?:goexit|asmcgocall|cgocallback|sigpanic|sigtramp|sigfwd)|\[.*\])(?: \(.*)?)");
  std::set<std::string> stacks;
  const Stacks standing = Stacks(profile, {"--by", "line"}).matching(R"((dep\.Spin|on_fault) \([^;]*$)");
  for (const auto& [stack, count] : standing.lines()) {
    std::istringstream frames(stack);
    std::string kept;
    for (std::string frame, name, line; std::getline(frames, frame, ';');) {
      if (RE2::FullMatch(frame, own, &name, &line)) kept.append(" ").append(name).append("@").append(line);
      if (RE2::FullMatch(frame, crossing, &name)) kept += " " + name;
    }
    RE2::Replace(&kept, R"(dep\.go:\d)", "dep.go");  // Versions differ on which line of an empty loop runs.
    stacks.insert(kept.substr(1));
  }
  return stacks;
}

class GoSteady : public ::testing::TestWithParam<GoBuild> {
 protected:
  void SetUp() override {
    if (go_command(GetParam().version).empty())
      GTEST_SKIP() << "that Go is not installed; see ./dev runtimes";
  }

  // Until each of its running threads has been sampled.
  Result record(const Arguments& command) const {
    const Child target(command, options);
    target.wait_for("ready");
    Child recorder(hotline_command({"record", "--freeze", "run", "-F", "999", "-p", target.pid_text()}),
                   options);
    recorder.wait_for("Ctrl-C ends it");
    for (const auto& task : std::filesystem::directory_iterator("/proc/" + target.pid_text() + "/task")) {
      const auto run_time = [&] { return std::stoull(read_file(task.path() / "schedstat").value()); };
      const auto is_running = [&] {
        return read_file(task.path() / "stat").value().find(") S ") == std::string::npos;
      };
      const Nanoseconds end = run_time() + 40 * kMillisecond;
      EXPECT_TRUE(eventually([&] { return !is_running() || run_time() > end; }));
    }
    target.signal(SIGSTOP);
    recorder.signal(SIGINT);
    return recorder.finish();
  }

  std::string hotline(const Arguments& arguments, const std::string& directory) const {
    const Result result = run_hotline(arguments + Arguments{profile}, {.directory = directory});
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out;
  }

  Scratch scratch;
  const std::string profile = scratch.path("profile.hotline");
  const RunOptions options{.directory = scratch.path(), .environment = {{"GODEBUG", "asyncpreemptoff=1"}}};
};

INSTANTIATE_TEST_SUITE_P(, GoSteady,
                         ::testing::Values(GoBuild{"go_1_18", "1.18", {}}, GoBuild{"go_1_19", "1.19", {}},
                                           GoBuild{"go_1_22_trimmed", "1.22", {}},
                                           GoBuild{
                                               "go_1_22_lld", "1.22", {"-ldflags=-extldflags=-fuse-ld=lld"}},
                                           GoBuild{"go_1_26", "1.26", {}}),
                         [](const auto& info) { return info.param.name; });

TEST_P(GoSteady, ExactStacksOwnCodeAndSource) {
  const Result recorded =
      record({build_go(GetParam().version, kSteady, scratch.path("steady"), GetParam().flags)});
  ASSERT_EQ(recorded.status, 0) << recorded.err;
  std::istringstream text(read_file(source_path(kSteady) + "/stacks.txt").value());
  std::set<std::string> expected;
  for (std::string line; std::getline(text, line);) expected.insert(line);
  EXPECT_EQ(standing_stacks(scratch.path("run")), expected);
  // For the fuzzer, as in tests/replay.
  std::filesystem::create_directories(build_path("frozen"));
  std::filesystem::copy_file(scratch.path("run"), build_path("frozen/go-" + GetParam().version),
                             std::filesystem::copy_options::overwrite_existing);

  const std::string inside = source_path(kSteady) + "/lib";
  const std::string own = hotline({"report", "--by", "own"}, inside);
  EXPECT_THAT(own, ContainsRegex(R"(lib\.Inlined → example\.org/dep\.Spin +\S*lib\.go:6)"));
  EXPECT_THAT(own, Not(HasSubstr("dep.go")));
  EXPECT_THAT(hotline({"annotate", "example.com/steady/lib.Inlined"}, inside),
              HasSubstr("the call into a dependency"));
  EXPECT_THAT(own, HasSubstr("calledByC(depth);"));
  const std::string only_lib = hotline({"report", "--by", "own", "--own", "."}, inside);
  EXPECT_THAT(only_lib, ::testing::AllOf(HasSubstr("lib.go:6"), Not(HasSubstr("steady.go"))));
  if (GetParam().name == "go_1_22_trimmed") {
    const Result page =
        run_hotline({"view", "-o", scratch.path("page.html"), profile}, {.directory = inside});
    EXPECT_THAT(page.err, HasSubstr("the page embeds the source of"));
    std::filesystem::create_directories(scratch.path("cache/example.org/dep@v1.2.3"));
    scratch.write("cache/example.org/dep@v1.2.3/dep.go",
                  read_file(source_path(kSteady) + "/vendor/example.org/dep/dep.go").value());
    const auto annotate = [&](const std::string& name, const std::string& version) {
      return run_hotline({"annotate", name, profile},
                         {.environment = {{"GOMODCACHE", scratch.path("cache")},
                                          {"GOROOT", runtime_path("go-nocgo-" + version) + "/go"}}})
          .out;
    };
    // This Go puts the loop's jump on line 1, and the CPU chooses which instruction a sample blames.
    EXPECT_THAT(annotate("example.org/dep.Spin", "1.22"), ContainsRegex("package dep|for [{]"));
    EXPECT_THAT(annotate("runtime.cgocall", "1.22"), HasSubstr("asmcgocall(fn, arg)"));
    EXPECT_THAT(annotate("runtime.cgocall", "1.26"), Not(HasSubstr("asmcgocall(fn, arg)")));
  }
  const std::string tasks = hotline({"report", "--by", "task"}, inside);
  for (const char* task : {"main.plain", "main.nested", "main.faultInC", "main.faultInGo", "main.calledByC"})
    EXPECT_THAT(tasks, HasSubstr(task));
}

using GoLibrary = GoSteady;
INSTANTIATE_TEST_SUITE_P(, GoLibrary,
                         ::testing::Values(GoBuild{
                             "go_1_26", "1.26", {"-buildmode=c-shared", "-ldflags=-s -w"}}),
                         [](const auto& info) { return info.param.name; });

TEST_P(GoLibrary, GoFramesAreBeneathTheProgramThatLoadedIt) {
  const std::string library =
      build_go(GetParam().version, kSteady, scratch.path("libsteady.so"), GetParam().flags);
  const Child target({scratch.compile("tests/go/programs/host.c", "host"), library}, options);
  target.wait_for("ready");
  Child recorder(hotline_command({"record", "-p", target.pid_text()}), options);
  recorder.wait_for("Ctrl-C ends it");
  EXPECT_TRUE(eventually([&] {
    return run_hotline({"report", profile}).out.find("lib.Inlined") != std::string::npos;
  }));
  recorder.signal(SIGINT);
  ASSERT_EQ(recorder.finish().status, 0);
  const Stacks stacks(profile);
  EXPECT_GT(stacks.count(
                R"(^_start;.*;main;[^;]+;crosscall2;runtime\.cgocallback;.*;main\.calledByC;main\.plain;)"),
            0)
      << stacks;
}

}  // namespace
}  // namespace hotline::testing
