#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "python_support.h"
#include "support/deny_perf.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string kPrograms = "tests/python/programs/";

// A frame at a marked line of states.py, as a pattern for stacks exported by line. 3.10 has no qualified
// names.
std::string at(const std::string& function, const std::string& marker) {
  return fmt::format(R"([^;]*{} \([^;]*states\.py:{}\))", function,
                     line_of(kPrograms + "states.py", "# " + marker));
}

// Attaches to a program that stays in one state, and leaves before it ends, so that nothing races.
class PythonState : public WithPython {
 protected:
  Arguments in_state(const std::string& state, const Arguments& python_options = {}) const {
    return Arguments{python()} + python_options +
           Arguments{scratch.copy(source_path(kPrograms + "states.py")), state};
  }

  // Gives what the recorder said.
  std::string record(const Arguments& command, const Arguments& record_options = {}) const {
    const Child target(command, options);
    target.wait_for("ready");
    EXPECT_TRUE(let_run(worker_of(target), 30 * kMillisecond));
    Child recorder(hotline_command({"record", "-F", "999", "-p", target.pid_text()}) + record_options,
                   options);
    recorder.wait_for("Ctrl-C ends it");
    // The file grows while it is recorded, and only samples after the first can have a task.
    EXPECT_TRUE(eventually([&] {
      return let_run(worker_of(target), 100 * kMillisecond) &&
             run_hotline({"report", "--by", "function", "--all", profile()}).out.find(awaited) !=
                 std::string::npos;
    }));
    EXPECT_TRUE(let_run(worker_of(target), 100 * kMillisecond));
    recorder.signal(SIGINT);
    const Result result = recorder.finish();
    EXPECT_EQ(result.status, 0) << result.err;
    std::filesystem::remove(fmt::format("/tmp/perf-{}.map", target.pid()));
    return result.err;
  }

  // With that of a child that it has named.
  static int worker_of(const Child& target) {
    const std::string out = target.out();
    return out.starts_with("child ") ? std::stoi(out.substr(6)) : target.pid();
  }

  std::string profile() const { return scratch.path("profile.hotline"); }
  Stacks stacks(const Arguments& filters = {}) const {
    return Stacks(profile(), Arguments{"--by", "line"} + filters);
  }
  // Without the time that a busy machine leaves unsampled.
  Stacks python_stacks(const Arguments& filters = {}) const {
    return stacks(filters).matching(R"(\.py[:)])");
  }
  std::string report(const Arguments& arguments) const {
    return run_hotline(arguments + Arguments{profile()}, options).out;
  }

  Scratch scratch;
  RunOptions options{.directory = scratch.path()};
  std::string awaited = "%";
};

using EveryPython = PythonState;
INSTANTIATE_TEST_SUITE_P(, EveryPython, kEveryPython, python_test_name);

TEST_P(EveryPython, AnOrdinaryUserSeesThreadsTasksAndTheGil) {
  options.ordinary_user = true;
  options.before_exec = deny_perf_events;
  awaited = "stay_in_c";
  record(in_state("in_task"), {"--wall"});
  const Stacks worker =
      stacks({"--thread", "a-thread-with-a-long-name", "--task", "invoice-task", "--state", "running"});
  EXPECT_EQ(worker.share(at("serve", "awaits") + ";" + at("zähle", "in the coroutine") + ";" +
                         at("stay_in_c", "stays in C")),
            100)
      << stacks();
  const std::string waits = report({"report", "--by", "wait", "--thread", "MainThread"});
  if (GetParam().ends_with('t')) {
    EXPECT_THAT(waits, Not(HasSubstr("gil")));
  } else {
    EXPECT_THAT(waits, HasSubstr("gil"));
    EXPECT_GT(stacks({"--thread", "MainThread"}).count(";in_task "), 0) << stacks();
    EXPECT_THAT(report({"report", "--by", "lock"}), HasSubstr("GIL"));
    EXPECT_GT(stacks({"--holders"}).count(at("stay_in_c", "stays in C")), 0) << stacks({"--holders"});
  }
}

TEST_P(EveryPython, ACollectionIsAnActivity) {
  awaited = "[garbage collection]";
  record(in_state("in_collection"));
  EXPECT_GT(python_stacks().share(at("in_collection", "collects") + ".*;" +
                                  at("__del__", "in the finalizer") + R"(;.*\[garbage collection\])"),
            80)
      << stacks();
  EXPECT_THAT(report({"report", "--by", "activity"}), HasSubstr("[garbage collection]"));
}

using OldestAndNewest = PythonState;
INSTANTIATE_TEST_SUITE_P(, OldestAndNewest, ::testing::Values("3.10", "3.11", "3.15"), python_test_name);

TEST_P(OldestAndNewest, AnImportIsAnActivityWithAllThatItRuns) {
  awaited = "stay_in_c";
  record(in_state("in_import"));
  EXPECT_GT(python_stacks().share(at("in_import", "imports") +
                                  R"(;\[importing\];<module> \([^;]*slow_module\.py:2\);stay_in_c)"),
            80)
      << stacks();
  const auto activities =
      nlohmann::json::parse(report({"report", "--by", "activity", "--json", "--focus", "stay_in_c"}));
  EXPECT_EQ(activities["rows"][0]["name"], "[importing]");
  EXPECT_EQ(activities["rows"][0]["self"], activities["total"]);
  EXPECT_GT(python_stacks({"--vm-frames"}).share("_PyEval_EvalFrameDefault.*;_find_and_load "), 80);
}

TEST_P(OldestAndNewest, FreedCodeNeverLendsItsName) {
  awaited = "spin";
  record(in_state("in_fleeting_code"));
  const Stacks all = stacks();
  EXPECT_GT(all.count(R"(;evn_\d \(<evn>:2\);[^;]*is_even )"), 0) << all;
  EXPECT_GT(all.count(R"(;odd_\d \(<odd>:2\);[^;]*is_odd )"), 0) << all;
  const Stacks wrong =
      all.matching(R"(;evn_[^;]*;[^;]*is_odd |;odd_[^;]*;[^;]*is_even |;evn_\d \(<odd|;odd_\d \(<evn)");
  EXPECT_EQ(wrong.total(), 0) << wrong;
}

TEST_P(OldestAndNewest, AnnotateShowsOpcodesWithTheirSpecialisedForms) {
  awaited = "add";
  record(in_state("in_loop"));
  const std::string listing = report({"annotate", "--asm", "add"});
  EXPECT_THAT(listing, HasSubstr("# adds"));
  EXPECT_THAT(listing, ContainsRegex("STORE_FAST +x"));
  EXPECT_THAT(report({"report", "--by", "handler", "--all"}),
              ContainsRegex(GetParam() == "3.10" ? "BINARY_(ADD|SUBTRACT)" : "BINARY_OP_(ADD|SUBTRACT)_INT"));
}

using NewerPython = PythonState;
INSTANTIATE_TEST_SUITE_P(, NewerPython, ::testing::Values("3.13", "3.15"), python_test_name);

TEST_P(NewerPython, UnderTheJitAFunctionHasNoLineAndItsCallersDo) {
  options.environment["PYTHON_JIT"] = "1";
  awaited = "add";
  EXPECT_THAT(record(in_state("in_loop")), HasSubstr("Python's JIT does not say which line it runs"));
  EXPECT_GT(python_stacks().share(at("<lambda>", "calls back") + R"(;add( \([^:;]*\))?(;|$))"), 80)
      << stacks();
}

using PythonWithTrampolines = PythonState;
INSTANTIATE_TEST_SUITE_P(, PythonWithTrampolines, ::testing::Values("3.12", "3.15"), python_test_name);

TEST_P(PythonWithTrampolines, HasWholeStacks) {
  awaited = "add";
  record(in_state("in_loop", {"-X", "perf"}));
  EXPECT_GT(python_stacks().share("^<module> [^;]*;" + at("in_loop", "calls back") + ";" +
                                  at("<lambda>", "calls back") + ";add "),
            80)
      << stacks();
  EXPECT_GT(python_stacks({"--vm-frames"}).share(R"(^_start.*\[perf trampoline\].*;add )"), 80)
      << stacks({"--vm-frames"});
}

using DebiansPython = PythonState;
INSTANTIATE_TEST_SUITE_P(, DebiansPython, ::testing::Values("3.11"), python_test_name);

TEST_P(DebiansPython, AGreenletsStackStartsAtItsOwnFunction) {
  if (run({python(), "-c", "import greenlet"}).status != 0) GTEST_SKIP() << "needs python3-greenlet";
  awaited = "stay_in_c";
  record(in_state("in_greenlet"));
  EXPECT_GT(python_stacks().share("^" + at("stay_in_c", "stays in C")), 80) << stacks();
}

TEST_P(DebiansPython, ASleeperWithoutAThreadPointerIsFoundByItsStack) {
  options.ordinary_user = true;
  awaited = "sleep";
  record(in_state("asleep"), {"--wall"});
  const std::string sleep = ";" + at("sleep", "sleeps");
  EXPECT_GT(stacks({"--thread", "first"}).count(at("<lambda>", "starts the first") + sleep), 0) << stacks();
  EXPECT_GT(stacks({"--thread", "second"}).count(at("<lambda>", "starts the second") + sleep), 0) << stacks();
  EXPECT_GT(stacks({"--thread", "MainThread"}).count(at("asleep", "rests in the main") + sleep), 0)
      << stacks();
}

TEST_P(DebiansPython, ADeepStackIsWholeOrSaysThatItIsNot) {
  awaited = "add";
  record(in_state("in_deep_calls") + Arguments{"900"});
  EXPECT_GT(Stacks(profile()).matching("add").share("^<module>;in_deep_calls;(descend;){901}add"), 50);
  std::filesystem::remove(profile());
  record(in_state("in_deep_calls") + Arguments{"20000"});
  EXPECT_GT(Stacks(profile()).matching("add").share(
                R"(^\[truncated: Python stack too deep to copy\];.*descend;add)"),
            50);
}

TEST_P(DebiansPython, AForkedWorkerIsFollowed) {
  awaited = "stay_in_c";
  record(in_state("in_child"));
  EXPECT_GT(python_stacks().share(at("in_child", "in the child") + ";stay_in_c "), 80) << stacks();
}

TEST_P(DebiansPython, AProgramThatEmbedsItKeepsItsOwnFrames) {
  scratch.copy(source_path(kPrograms + "states.py"));
  awaited = "stay_in_c";
  record({scratch.compile(kPrograms + "embedder.c", "embedder"), "libpython3.11.so.1.0",
          "import sys; sys.path.append('.'); import states; states.stay_in_c()"});
  EXPECT_GT(python_stacks().share(R"(host_function [^;]*;<module> \(<string>:1\);)" +
                                  at("stay_in_c", "stays in C")),
            80)
      << stacks();
}

TEST_P(DebiansPython, OwnCodeIsNeitherAPackageNorTheStandardLibraryNorALauncher) {
  const std::string packages = "env/lib/python3.11/site-packages";
  std::filesystem::create_directories(scratch.path(packages));
  std::filesystem::create_directories(scratch.path("env/bin"));
  scratch.write(
      packages + "/library.py",
      "import gzip\ndef pack():\n    while True:\n        gzip.compress(bytes(range(256)) * 4000)\n");
  scratch.write("mine.py",
                "import library\ndef main():\n    print('ready', flush=True)\n    library.pack()\n");
  scratch.write("env/bin/mine",
                "import sys\nfrom mine import main\nif __name__ == '__main__':\n    sys.exit(main())\n");
  options.environment["PYTHONPATH"] = scratch.path(packages) + ":" + scratch.path();
  awaited = "pack";
  record({python(), scratch.path("env/bin/mine")});
  const std::string answer = report({"report"});
  EXPECT_THAT(answer, ContainsRegex("mine.py:4 +main → pack"));
  EXPECT_THAT(answer, HasSubstr("taken as own code: ./;"));
  EXPECT_GT(python_stacks().share(R"(;compress \([^;]*gzip\.py:\d+\);deflate)"), 50) << stacks();
}

TEST_P(DebiansPython, AnyOtherPythonIsNamedOnceAndKeepsItsNativeFrames) {
  const std::pair<Arguments, std::string> cases[] = {
      {{"-DPYPY"}, "PyPy at .*impostor is not CPython"},
      {{"-DVERSION=0x036300f0"}, "Python 3.99 at .* is not among the supported versions, 3.10 to 3.15"},
      {{"-DVERSION=0x030b00f0", "-DDEBUG"}, "Python 3.11 at .* is a debug build"},
      {{"-DVERSION=0x030d00f0"}, "Python 3.13 at .* is not laid out as that version's headers say"}};
  for (const auto& [flags, message] : cases) {
    std::filesystem::remove(profile());
    const std::string said =
        record({scratch.compile(kPrograms + "impostor.c", "impostor", flags + Arguments{"-rdynamic"})});
    EXPECT_THAT(said, ContainsRegex(message + ", so only its native frames can be shown"));
    EXPECT_EQ(said.find("native frames"), said.rfind("native frames")) << said;
    EXPECT_GT(stacks().count("^_start.*;main "), 0) << stacks();
  }
}

// A share may be off by `points`, and by five standard deviations of sampling.
void expect_share(const Stacks& stacks, const std::string& pattern, double truth, double points) {
  const double deviation = 100 * std::sqrt(truth * (1 - truth) / static_cast<double>(stacks.total()));
  EXPECT_NEAR(stacks.share(pattern), 100 * truth, points + 5 * deviation) << pattern << "\n" << stacks;
}

TEST_P(OldestAndNewest, AKnownWorkloadHasItsSharesAndNoImpossibleStack) {
  const Result result = run_hotline(
      {"record", "-F", "1999", "--", python(), scratch.copy(source_path(kPrograms + "known.py")), "1.5"},
      options);
  ASSERT_EQ(result.status, 0) << result.err;
  const auto truth = nlohmann::json::parse(result.out.substr(0, result.out.find('\n')));
  // Those in which no frame is labelled as cut or as Python's but unknown.
  const Stacks all = stacks().matching(R"(^(?:[^\[]|\[[^tu]|\[unknown: [^P])*$)");
  EXPECT_GT(all.total(), stacks().total() * 9 / 10) << stacks();
  const Stacks phases = all.matching("(;main [^;]*;(spin|squeeze|consume|order|calls|tasks)|second_thread) ");
  for (const auto& [phase, share] : truth["share"].items()) expect_share(phases, ";" + phase + " ", share, 3);
  for (const auto& [line, share] : truth["lines"].items())
    expect_share(all.matching(";spin "), R"(;spin \([^;]*:)" + line + R"(\))", share, 5);
  for (const auto& [callee, callers] : truth["callers"].items()) {
    int64_t possible = 0;
    for (const auto& [caller, lines] : callers.items())
      possible +=
          all.count(fmt::format(R"(;{} \([^;]*:{}\);([^;]*;)*?{} \()", caller, lines[0].get<int>(), callee));
    EXPECT_EQ(all.count(";" + callee + R"( \()"), possible) << all.matching(";" + callee + " ");
  }
  EXPECT_EQ(all.count(";left.*;right|;right.*;left"), 0);
}

}  // namespace
}  // namespace hotline::testing
