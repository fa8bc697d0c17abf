#include <fmt/core.h>
#include <gmock/gmock.h>

#include <sstream>

#include "count/counted.h"
#include "support/paths.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr const char* kDebianPython = "/usr/bin/python3";
constexpr const char* kTraps = "tests/count/programs/traps.py";

std::string python_of(const std::string& version) {
  return version == "debian" ? kDebianPython : runtime_program("python-" + version, "python3");
}

// Of the file's code, by "FUNCTION OFFSET LINE OPCODE".
std::map<std::string, int64_t> counts_in(const Profile& profile, const std::string& file) {
  std::map<std::string, int64_t> counts;
  for (const Sample& sample : profile.samples) {
    const Frame& frame = profile[profile[sample.stack].location].frames.front();
    if (profile[frame.file] != file) continue;
    counts[fmt::format("{} {} {} {}", profile[profile[frame.function].name], frame.bytecode_index, frame.line,
                       profile[frame.opcode])] += sample.weight;
  }
  return counts;
}

class Python : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (python_.empty()) GTEST_SKIP() << "Python " << GetParam() << " is missing; see ./dev runtimes";
  }

  Counted count(const std::string& scene) const { return {scratch_, {python_, traps_, scene}}; }
  // How often the line of traps.py that holds `text` ran a BINARY_OP.
  int64_t operations(const Counted& counts, const std::string& text) const {
    int64_t sum = 0;
    for (const auto& [place, times] : counts_in(counts.profile, traps_))
      sum += place.ends_with(fmt::format(" {} BINARY_OP", line_of(kTraps, text))) ? times : 0;
    return sum;
  }

  const std::string python_ = python_of(GetParam());
  const Scratch scratch_;
  const std::string traps_ = scratch_.copy(source_path(kTraps));
};

class EveryPython : public Python {};

TEST_P(EveryPython, CountsWhatItsOwnTracerSeesOfARandomProgram) {
  // Each version gets another program. HOTLINE_SEED tries more.
  const char* chosen = std::getenv("HOTLINE_SEED");
  const std::string seed =
      chosen != nullptr ? chosen : std::to_string(std::hash<std::string>()(GetParam()) % 1000);
  const std::string program =
      scratch_.write("random_program.py",
                     run({kDebianPython, source_path("tests/count/programs/random_python.py"), seed}).out);
  const Result traced = run({python_, "-Wignore", source_path("tests/count/programs/trace_python.py"),
                             program, scratch_.path("traced")});
  ASSERT_EQ(traced.status, 0) << traced.err;
  std::map<std::string, int64_t> expected;
  std::istringstream lines(scratch_.read("traced"));
  std::string place;
  for (int64_t times = 0; lines >> times >> std::ws && std::getline(lines, place);) expected[place] += times;
  ASSERT_GT(expected.size(), 1000);

  const Counted counts(scratch_, {python_, "-Wignore", program});
  EXPECT_EQ(counts.result.out, traced.out);
  EXPECT_EQ(counts.notes(), "");
  std::map<std::string, int64_t> found = counts_in(counts.profile, program);
  std::string wrong;
  for (const auto& [where, times] : expected) found.try_emplace(where);
  for (const auto& [where, times] : found) {
    if (times != expected[where]) wrong += fmt::format("{}: {}, not {}\n", where, times, expected[where]);
  }
  EXPECT_EQ(wrong.substr(0, 1000), "") << "with the seed " << seed;
}

TEST_P(EveryPython, SeesItsOwnCodeAndTracebacks) {
  const Result plain = run({python_, traps_, "looks"});
  ASSERT_THAT(plain.err, HasSubstr("ZeroDivisionError"));
  const Counted counts = count("looks");
  EXPECT_EQ(counts.result.status, 1);
  EXPECT_EQ(counts.result.out, plain.out);
  EXPECT_THAT(counts.result.err, StartsWith(plain.err));
}

TEST_P(EveryPython, CountsFramesThatNeverEnd) {
  const Counted counts = count("ends");
  EXPECT_EQ(counts.result.out, "768\n0\n15\n15\n");
  EXPECT_EQ(counts.calls("nested"), 10);
  EXPECT_EQ(operations(counts, "depth ^ 1"), 10);
  EXPECT_EQ(operations(counts, "before | 1"), 0);
  EXPECT_EQ(operations(counts, "MULTIPLY"), 2 * 5);
  EXPECT_EQ(counts.notes(), "");
}

TEST_P(Python, AForkCountsOnlyWhatItRuns) {
  const Counted counts = count("forks");
  EXPECT_EQ(counts.calls("nested"), 3 + 1);
  EXPECT_EQ(operations(counts, "depth ^ 1"), 3 + 1);
  EXPECT_EQ(operations(counts, "before | 1"), 2 * 3);
  EXPECT_EQ(counts.profile.processes.size(), 1 + 2);
  EXPECT_EQ(counts.notes(), "");
}

TEST_P(Python, CountsChildrenHoweverTheyStart) {
  const Counted counts = count("children");
  EXPECT_EQ(counts.result.status, 0) << counts.result.err;
  EXPECT_EQ(counts.calls("work"), 3 * 2 + 3);
  EXPECT_EQ(operations(counts, "MULTIPLY"), 2 * (3 * 200 + 3 * 1000));
  EXPECT_THAT(counts.profile.outcome.uncounted, ::testing::IsEmpty()) << counts.notes();
}

TEST_P(Python, LosesNoCountAmongThreads) {
  EXPECT_EQ(operations(count("threads"), "MULTIPLY"), 2 * 4 * 500 * 100);
}

TEST_P(Python, CountsCodeThatTheProgramMakes) {
  const Counted counts = count("made_code");
  EXPECT_EQ(counts.result.status, 0) << counts.result.err;
  EXPECT_EQ(counts.calls("work"), 7 + 1);
  EXPECT_EQ(counts.calls("made"), 1);
  EXPECT_EQ(counts.runs("renamed", "BINARY_OP"), 2 * 20);
}

const auto kNameOfVersion = [](const auto& info) {
  std::string name = info.param;
  std::erase_if(name, [](char letter) { return std::isalnum(letter) == 0; });
  return name;
};
INSTANTIATE_TEST_SUITE_P(, EveryPython,
                         ::testing::Values("debian", "3.12", "3.13", "3.14", "3.15", "freethreading-3.13",
                                           "freethreading-3.14"),
                         kNameOfVersion);
INSTANTIATE_TEST_SUITE_P(, Python, ::testing::Values("debian", "3.15", "freethreading-3.14"), kNameOfVersion);

class PythonProject : public ::testing::Test {
 protected:
  Result hotline(const Arguments& arguments) const {
    return run_hotline(arguments, {.directory = scratch_.path()});
  }
  Result count(const std::string& file, const std::string& script) const {
    return hotline({"count", "-o", file, "--", "sh", "-c", "PATH=/usr/bin; " + script});
  }
  Result gate() const { return hotline({"diff", "old", "new", "--only", "^total$", "--fail-above", "1"}); }
  void write_cart(const std::string& term) const {
    scratch_.write("cart.py", "def total(prices):\n    sum = 0\n    for price in prices:\n        sum += " +
                                  term + "\n    return sum\n");
  }

  const Scratch scratch_;
  const std::string main_ =
      "python3 -B " + scratch_.write("main.py", "import cart\ncart.total(range(100))\n");
};

TEST_F(PythonProject, IsAnnotatedComparedAndGated) {
  write_cart("price");
  EXPECT_THAT(count("old", main_).err, HasSubstr("sum += price"));
  EXPECT_THAT(hotline({"annotate", "total", "old", "--asm"}).out, ContainsRegex("100 .*STORE_FAST +price"));
  count("new", main_);
  EXPECT_EQ(gate().status, 0);
  EXPECT_EQ(Stacks(scratch_.path("old")).total(), Stacks(scratch_.path("new")).total());
  write_cart("price * 2");
  count("new", main_);
  EXPECT_EQ(gate().status, 3);
}

TEST_F(PythonProject, TheGateRefusesARunThatIsNotWhole) {
  write_cart("price");
  count("old", main_ + "; true");
  const auto refusal_of = [&](const std::string& more) {
    count("new", main_ + "; " + more + "; true");
    const Result result = gate();
    EXPECT_EQ(result.status, 1) << more;
    return result.err;
  };
  EXPECT_THAT(refusal_of("env -i python3 -c pass"), ContainsRegex("without the agent.*python3"));
  EXPECT_THAT(refusal_of("python3 -c 'import os; os.kill(os.getpid(), 9)'"), HasSubstr("Python was killed"));
  EXPECT_THAT(refusal_of("python3 -c 'import os; os.kill(os.getpid(), 15)'"), HasSubstr("with status 143"));
  EXPECT_THAT(refusal_of("python3 -c 'exit(2)'"), HasSubstr("Pythons ended with status 2"));
  EXPECT_THAT(refusal_of("python3 -O -c pass"), HasSubstr("level of -O"));
  EXPECT_THAT(refusal_of("(ulimit -f 1; python3 -c pass)"), HasSubstr("no more room"));
  if (const std::string old = python_of("3.10"); !old.empty()) {
    EXPECT_THAT(refusal_of(old + " -c pass"), ContainsRegex("CPython 3.11 to 3.15.*Python 3.10"));
  }
}

TEST_F(PythonProject, CodeThatCRunsIsCountedOrNamed) {
  const Counted counts(scratch_, {kDebianPython, "-c", R"py(
from ctypes import py_object, pythonapi
code = compile("def made(): pass\nmade()", "by_c.py", "exec")
pythonapi.PyEval_EvalCode(py_object(code), py_object({}), py_object({})))py"});
  EXPECT_EQ(counts.result.status, 0) << counts.result.err;
  if (counts.calls("made") == 1) return;
  EXPECT_THAT(counts.notes(), ContainsRegex("code that C runs by itself.: <module> in by_c.py[^\n]*\n$"));
}

TEST_F(PythonProject, PytestLeavesTheSameCachesAndSitecustomizeRuns) {
  if (run({kDebianPython, "-c", "import pytest"}).status != 0) GTEST_SKIP() << "python3-pytest is missing";
  write_cart("price");
  scratch_.write("sitecustomize.py", "print('customised')\n");
  scratch_.write("test_cart.py", "import cart\ndef test_total():\n    assert cart.total([1, 2]) == 3\n");
  const Counted counts(scratch_, {"env", "-u", "PYTHONDONTWRITEBYTECODE", "PYTHONPATH=.",
                                  "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", kDebianPython, "-m", "pytest", "-q"});
  EXPECT_EQ(counts.result.status, 0) << counts.result.out;
  EXPECT_THAT(counts.result.out, StartsWith("customised\n"));
  EXPECT_EQ(counts.calls("test_total"), 1);
  EXPECT_EQ(counts.runs("total", "BINARY_OP"), 2);
  EXPECT_EQ(counts.notes(), "");

  const Result cached = run({kDebianPython, "-c", R"(
import glob, marshal
code = marshal.loads(open(glob.glob("__pycache__/cart.*")[0], "rb").read()[16:])
print(code == compile(open("cart.py").read(), "cart.py", "exec"), len(glob.glob("__pycache__/test_cart.*"))))"},
                            {.directory = scratch_.path()});
  EXPECT_EQ(cached.out, "True 1\n") << cached.err;
}

}  // namespace
}  // namespace hotline::testing
