// Whether malloc's bytes are right. Shares that are mixed at random have a standard deviation of up to 1.2
// points; a phase's bytes are right to within a stretch at each end.

#include "memory/malloc_test.h"

#include <fmt/core.h>

#include "support/paths.h"
#include "support/racing.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

using MallocEachWay = WithMalloc<RecordingEachWay>;
INSTANTIATE_TEST_SUITE_P(, MallocEachWay, ::testing::Values(kBpf, kPerf, kPtraceByTimer), way_name);

std::string at_marker(const std::string& program, const std::string& marker) {
  return fmt::format(R"({}:{}\))", program, line_of("tests/memory/programs/" + program, marker));
}

void expect_known_bytes(const Result& result, const Stacks& alloc, const Stacks& live) {
  EXPECT_NEAR(static_cast<double>(alloc.total()) / number_after("allocated", result), 1, 0.02) << alloc;
  const Stacks work = alloc.matching("work ");
  // The caller's line is the innermost frame.
  for (const int share : {40, 20, 30, 10})
    EXPECT_NEAR(work.share(at_marker("known_bytes.c", fmt::format("// {}%", share)) + "$"), share, 6) << work;
  EXPECT_THAT(live.lines().at(0).first, ContainsRegex("leak ")) << live;
  EXPECT_NEAR(static_cast<double>(live.count("leak ")) / number_after("leaked", result), 1, 0.4) << live;
  EXPECT_EQ(live.count("small |zeroed |large |borrow "), 0) << live;
}

TEST_P(MallocEachWay, SplitsBytesAndFindsTheLeak) {
  const Result result = record_alloc({compile("known_bytes.c"), "60", "3"});
  EXPECT_THAT(result.err, Not(HasSubstr("not measured")));
  const Stacks alloc = bytes("alloc", {"--by", "line"});
  expect_known_bytes(result, alloc, bytes("live", {"--by", "line"}));
  EXPECT_EQ(alloc.count(R"(^\[|hotline::)"), 0) << alloc;
}

TEST_P(MallocEachWay, GivesEachProcessItsOwnBlocksAndDropsThemAtExec) {
  record_alloc({compile("hazards.c"), "family"});
  const Stacks alloc = bytes("alloc");
  const Stacks live = bytes("live");
  for (const char* function : {"take_in_parent", "take_in_child", "take_in_raw_child", "take_after_exec"}) {
    EXPECT_NEAR(megabytes(alloc, function), 8, 0.4) << function << alloc;
    EXPECT_NEAR(megabytes(live, function), 8, 0.4) << function << live;
  }
  if (way().deny_perf) return;  // The last samples before an exec may come too late for their mappings.
  EXPECT_NEAR(megabytes(alloc, "take_before_exec"), 8, 0.4) << alloc;
  EXPECT_EQ(live.count("take_before_exec"), 0) << live;
}

TEST_P(MallocEachWay, NamesALibraryThatIsUnloadedAtOnce) {
  const std::string plugin =
      scratch.compile("tests/memory/programs/hazards.c", "plugin.so", {"-shared", "-fPIC"});
  record_alloc({compile("hazards.c"), "plugin", plugin, "take_in_plugin"});
  EXPECT_NEAR(megabytes(bytes("alloc"), "main;.*take_in_plugin$"), 8, 0.4) << bytes("alloc");
}

void expect_python_bytes(const Result& result, const Stacks& alloc, const Stacks& live) {
  const auto line = [](int share) { return at_marker("known_bytes.py", fmt::format("# {}%", share)); };
  const Stacks steps = alloc.matching("take_steps ");
  EXPECT_NEAR(static_cast<double>(steps.total()) / number_after("allocated", result), 1, 0.06) << steps;
  // Its samples are fewer, and the deviation is up to 2 points.
  for (const int share : {40, 30, 20, 10}) EXPECT_NEAR(steps.share(line(share)), share, 10) << steps;
  // What the script held as it ended, although Python then frees it.
  EXPECT_NEAR(
      static_cast<double>(live.count(line(20)) + live.count(line(10))) / number_after("leaked", result), 1,
      0.33)
      << live;
  EXPECT_THAT(live.lines().at(0).first, ContainsRegex("leak")) << live;
  EXPECT_EQ(live.count(line(40)) + live.count(line(30)), 0) << live;
}

TEST_P(MallocEachWay, GivesPythonsLines) {
  const RacesAProcess racing;
  const Result result = record_alloc(
      {"/usr/bin/python3", "-S", scratch.copy(source_path("tests/memory/programs/known_bytes.py")), "40"});
  expect_python_bytes(result, bytes("alloc", {"--by", "line"}), bytes("live", {"--by", "line"}));
}

struct PythonCase {
  std::string name;
  std::string version;
  Arguments options;
};
class MallocInPython : public Malloc, public ::testing::WithParamInterface<PythonCase> {};
INSTANTIATE_TEST_SUITE_P(
    , MallocInPython,
    ::testing::Values(PythonCase{"oldest_with_debug_hooks", "python-3.10", {"-X", "dev"}},
                      PythonCase{"newest_isolated", "python-3.15", {"-I"}},
                      PythonCase{"free_threaded", "python-freethreading-3.14", {}}),
    [](const auto& info) { return info.param.name; });

TEST_P(MallocInPython, CoversItsOwnAllocatorWithASecondThread) {
  const std::string home = runtime_path(GetParam().version);
  if (home.empty()) GTEST_SKIP() << "needs " << GetParam().version;
  const RacesAProcess racing;
  const Result result =
      record_alloc(Arguments{home + "/bin/python3", "-S"} + GetParam().options +
                   Arguments{source_path("tests/memory/programs/known_bytes.py"), "40", "thread"});
  expect_python_bytes(result, bytes("alloc", {"--by", "line"}), bytes("live", {"--by", "line"}));
}

TEST_F(Malloc, CountsEachFormOnceWithAnyAllocator) {
  const auto expect_each_form = [&](const std::string& program) {
    EXPECT_EQ(record_alloc({program}).out, "refused\n");
    const Stacks alloc = bytes("alloc");
    for (const std::string form :
         {"calloc", "realloc", "reallocarray", "aligned_alloc", "memalign", "valloc", "posix_memalign", "new",
          "new_array", "new_nothrow", "new_aligned", "new_aligned_array", "keep"})
      EXPECT_NEAR(megabytes(alloc, "by_" + form + "(;|$)"), 4.096, 0.3) << form << alloc;
    const Stacks live = bytes("live");
    EXPECT_NEAR(megabytes(live, "by_keep"), 4.096, 0.3) << live;
    EXPECT_EQ(live.count("by_"), live.count("by_keep")) << live;
  };
  const std::string program = compile("forms.cpp", {"-std=c++17"}, "g++");
  expect_each_form(program);
  if (!std::filesystem::exists(kJemalloc)) GTEST_SKIP() << "needs jemalloc";
  {
    const RacesAProcess plain_recorder;  // A sanitizer cannot run beside another allocator.
    environment["LD_PRELOAD"] = kJemalloc;
    expect_each_form(program);
    environment.clear();
  }
  expect_each_form(compile("forms.cpp", {"-std=c++17", kJemalloc}, "g++"));
}

TEST_F(Malloc, WorksOnMusl) {
  if (find_program("musl-gcc").empty()) GTEST_SKIP() << "needs musl-gcc";
  const Result result = record_alloc({compile("known_bytes.c", {}, "musl-gcc"), "60", "2"});
  expect_known_bytes(result, bytes("alloc", {"--by", "line"}), bytes("live", {"--by", "line"}));
}

TEST_F(Malloc, FollowsACommandThatSudoRunsAsItsUser) {
  if (!is_root()) GTEST_SKIP() << "needs root";
  environment = {{"SUDO_UID", "65534"}, {"SUDO_GID", "65534"}};
  const Result result = record_alloc({"sh", "-c", "id -u; " + compile("known_bytes.c") + " 60"});
  EXPECT_THAT(result.out, ::testing::StartsWith("65534\n"));
  expect_known_bytes(result, bytes("alloc", {"--by", "line"}), bytes("live", {"--by", "line"}));
}

TEST_F(Malloc, ReplaysAFrozenRun) {
  record_alloc({compile("known_bytes.c"), "5"}, 0, {"--freeze", "frozen"});
  for (const char* measure : {"alloc", "live"}) {
    EXPECT_GT(bytes(measure).count("leak$"), 0);
    EXPECT_EQ(Stacks(scratch.path("frozen"), {"--event", measure}).count("leak$"),
              bytes(measure).count("leak$"));
  }
}

TEST_F(Malloc, SeesFreesByAnotherThread) {
  record_alloc({compile("hazards.c"), "hand_over"});
  EXPECT_NEAR(megabytes(bytes("alloc"), "produce$"), 160, 4);
  EXPECT_EQ(bytes("live").count("produce"), 0) << bytes("live");
}

TEST_F(Malloc, GivesAThreadInAPidNamespaceItsOwnBytes) {
  if (!is_root()) GTEST_SKIP() << "needs root";
  Child recorder(
      alloc_command({"unshare", "--pid", "--fork", "--kill-child", compile("hazards.c"), "worker"}),
      options());
  recorder.wait_for("ready");
  // Only a living thread tells its ids.
  ASSERT_TRUE(eventually([&] {
    return run_hotline({"report", "--event", "alloc", "--json", file()}).out.find("take_in_worker") !=
           std::string::npos;
  }));
  scratch.write("gate", "");
  ASSERT_EQ(recorder.finish().status, 0);
  EXPECT_NEAR(megabytes(bytes("alloc", {"--thread", "worker"}), "take_in_worker"), 8, 0.4);
}

TEST_F(Malloc, WalksFibersAndDeepStacks) {
  record_alloc({compile("hazards.c"), "stacks"});
  const Stacks alloc = bytes("alloc");
  EXPECT_NEAR(megabytes(alloc, "take_in_fiber$"), 8, 1) << alloc;
  EXPECT_NEAR(megabytes(alloc, "^_start;.*main;.*take_deep$"), 8, 1) << alloc;
}

TEST_F(Malloc, TakesFewSamplesOfManyBytes) {
  record_alloc({compile("hazards.c"), "spin"});
  const Profile profile = read_profile();
  const auto alloc = std::ranges::find(profile.measures, "alloc", &Measure::name);
  ASSERT_NE(alloc, profile.measures.end());
  // 1,024 for each time that the stretch grows e-fold, and 1,900 a second.
  EXPECT_LT(static_cast<double>(alloc->samples.size()),
            9000 + 2000 * static_cast<double>(profile.duration) / 1e9);
  EXPECT_NEAR(megabytes(bytes("alloc"), "churn$"), 10000, 100);
  EXPECT_EQ(Stacks(file()).count("hotline::"), 0) << Stacks(file());
}

}  // namespace
}  // namespace hotline::testing
