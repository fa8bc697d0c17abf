#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <sstream>

#include "base/files.h"
#include "count/counted.h"
#include "count/made_class.h"
#include "count/random_program.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

class Jdk : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (java_.empty()) GTEST_SKIP() << GetParam() << " is missing; see ./dev runtimes";
  }

  Counted count_traps(Arguments cases) {
    scratch_.compile_java(source_path("tests/count/programs/Traps.java"));
    cases.insert(cases.begin(), {java_, "-Xverify:all", "-Xms4m", "-Xmx128m", "Traps"});
    return {scratch_, cases};
  }

  const std::string java_ = runtime_program(GetParam(), "java");
  const Scratch scratch_;
};

std::string release_of(const ::testing::TestParamInfo<std::string>& info) {
  return info.param.substr(info.param.find('-') + 1);
}

// The sums are from `javap -c`: the instructions on each path, times how often it is taken.
void expect_exceptions(const Counted& counts) {
  EXPECT_EQ(counts.self("Traps.divide"), 150'000 * 8 + (50'000 + 1) * 3);
  EXPECT_EQ(counts.runs("Traps.divide", "idiv"), 200'001);
  EXPECT_EQ(counts.calls("Traps.divide"), 200'001);
  EXPECT_EQ(counts.self("Traps.passOn"), 150'000 * 5 + 50'000 * 2);
  EXPECT_EQ(counts.self("Traps.sumUntilEnd"), 100'000 * (4 + 10 * 11 + 5) + 50'000 * (4 + 10 * 11 + 7));
  EXPECT_EQ(counts.self("Traps$Derived.<init>"), 10'000 * (6 + 7 + 13 + 15));
  EXPECT_EQ(counts.self("Traps$Base.<init>"), 10'000 * (9 + 6 + 6));
  EXPECT_EQ(counts.self("Traps.guarded"), 99'000 * 10 + 1'000 * 18);
  EXPECT_EQ(counts.self("Traps.dive"), std::stoll(counts.result.out) * 5);
}

void expect_threads(const Counted& counts) {
  const auto work = counts.by_thread("Traps.work");
  EXPECT_EQ(work.size(), 9);
  for (const auto& [thread, sum] : work) EXPECT_EQ(sum, 2'000'000 * 7 + 6) << thread;
  EXPECT_TRUE(work.contains("main") && work.contains("worker-7"));
  EXPECT_EQ(counts.calls("Traps.step"), 9 * 2'000'000 + 2);
}

// Each thread is named after its number of calls.
void expect_crowds(const Counted& counts) {
  const auto hops = counts.by_thread("Traps.hop");
  EXPECT_EQ(hops.size(), 3 * 80);
  for (const auto& [thread, sum] : hops) EXPECT_EQ(sum, std::stoi(thread) * 4);
}

void expect_exit(const Counted& counts) {
  EXPECT_EQ(counts.result.status, 7);
  EXPECT_EQ(counts.self("Traps.leave"), 5 * 6 + 4);
  EXPECT_EQ(counts.self("Traps.waitForever"), 7);
  const int64_t begun = counts.runs("Traps.spin", "getstatic");
  EXPECT_GE(begun, 1'000'000);
  EXPECT_THAT(begun - counts.runs("Traps.spin", "goto"), ::testing::AnyOf(0, 1));
}

TEST_P(Jdk, CountsEachTrapExactly) {
  const Counted counts = count_traps({"exceptions", "constructors", "locks", "overflow", "threads", "crowds",
                                      "initialisers", "intrinsics", "longLoop", "exit"});
  expect_exceptions(counts);
  expect_threads(counts);
  expect_crowds(counts);
  expect_exit(counts);
  EXPECT_EQ(counts.self("Traps$ByField.<clinit>"), 4);
  EXPECT_EQ(counts.self("Traps$ByCall.<clinit>"), 4);
  EXPECT_EQ(counts.self("Traps$Failing.<clinit>"), 2);
  EXPECT_EQ(counts.self("Traps.addUp"), 20'000 * (6 * 10 + 9) + 6 * int64_t{UINT32_MAX} + 9);
  EXPECT_EQ(counts.calls("java.lang.Long.bitCount"), 5'000'000);
  EXPECT_GE(counts.calls("java.lang.Integer.reverseBytes"), 5'000'000);
  EXPECT_EQ(counts.calls("java.lang.String.<clinit>"), 1);
  EXPECT_THAT(counts.notes(), ContainsRegex("intrinsic[^\n]*java.lang.Math.sqrt"));
  EXPECT_THAT(counts.notes(), ContainsRegex("hidden[^\n]*Traps\\$\\$Lambda"));
}

// With --only there are no twins, so each leaf counts for itself.
TEST_P(Jdk, LeavesCountAsTheyWouldWithoutTwins) {
  const Counted derived = count_traps({"leaves"});
  const Counted counted(run_hotline({"count", "--only", R"(^java\.(lang|util)\.|Preconditions|^Traps)", "--",
                                     java_, "Traps", "leaves"},
                                    {.directory = scratch_.path()}),
                        scratch_.path("profile.hotline"));
  for (const char* prefix :
       {"java.lang.String.charAt", "java.lang.String.length", "java.lang.String.isLatin1",
        "java.lang.String.coder", "java.lang.String.checkIndex", "java.lang.StringLatin1.ch",
        "java.lang.Math.", "java.lang.Integer.intValue", "java.util.Objects.checkIndex",
        "jdk.internal.util.Preconditions.", "Traps."})
    EXPECT_EQ(derived.instructions(prefix, "leaves"), counted.instructions(prefix, "leaves")) << prefix;
  // All but one round in 400 has a text, and one in 400 has it empty.
  EXPECT_GE(derived.instructions("java.lang.String.charAt", "leaves")["java.lang.String.charAt 0"],
            39'800 * 6);
  EXPECT_GE(derived.calls("java.lang.Math.min(int, int)"), 2 * 40'400);
}

using JdkWithVirtualThreads = Jdk;
INSTANTIATE_TEST_SUITE_P(, JdkWithVirtualThreads, ::testing::Values("openjdk-21", "openjdk-25"), release_of);

TEST_P(JdkWithVirtualThreads, CountsThem) {
  const Counted counts = count_traps({"virtualThreads"});
  EXPECT_THAT(counts.by_thread("Traps.work"),
              UnorderedElementsAre(Pair("[virtual threads]", 2000 * 20 * (100 * 7 + 6))));
  EXPECT_EQ(counts.calls("Traps.yieldOften"), 2000);
  EXPECT_EQ(counts.calls("java.lang.VirtualThread.tryYield"), 2000 * 20);
  EXPECT_EQ(counts.self("Traps.waitForever"), 7);
  EXPECT_EQ(counts.self("Traps.leave"), 2 * 6 + 4);
  EXPECT_EQ(counts.result.status, 7);
}

TEST_P(Jdk, TheProgramSeesNoDifference) {
  const Counted counts = count_traps({"lookAround"});
  const Result plain = run({java_, "-Xverify:all", "Traps", "lookAround"}, {.directory = scratch_.path()});
  EXPECT_THAT(plain.out, HasSubstr("ClassFormatError"));
  EXPECT_EQ(counts.result.out, plain.out);
  EXPECT_THAT(counts.result.err, Not(HasSubstr("Picked up")));
  EXPECT_EQ(counts.calls("Traps$Guest.visit"), 2);
  EXPECT_THAT(counts.notes(), HasSubstr("the class could not be rewritten"));
}

TEST_P(Jdk, RunsBesideADebugger) {
  scratch_.compile_java(source_path("tests/count/programs/Traps.java"));
  const Counted counts(
      scratch_, {java_, "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:0", "Traps",
                 "initialisers", "exitElsewhere"});
  EXPECT_EQ(counts.self("Traps.leave"), 5 * 6 + 4);
  EXPECT_EQ(counts.self("Traps$ByField.<clinit>"), 4);
}

// What is linked is verified.
TEST_P(Jdk, EveryClassOfTheJdkVerifies) {
  scratch_.compile_java(source_path("tests/count/programs/LinkAll.java"));
  const std::string tools = std::filesystem::path(java_).parent_path() / "../lib/tools.jar";
  const Counted counts(scratch_,
                       {java_, "-Xverify:all", "-XX:TieredStopAtLevel=1", "-cp", ".:" + tools, "LinkAll"});
  ASSERT_EQ(counts.result.status, 0) << counts.result.err;
  EXPECT_GT(std::stoi(counts.result.out), 7000);
  EXPECT_EQ(counts.self("LinkAll$Late.same"), 2);
  for (const std::string& note : counts.profile.notes) {
    EXPECT_THAT(
        note, ContainsRegex("^Not counted .(hidden|the JVM|it runs before|with counters it would pass 64)"));
  }
}

std::string random_sources(uint32_t first_seed, uint32_t count) {
  std::string classes =
      "class RandomBase { RandomBase(int a) { if (a % 13 == 1) throw new IllegalStateException(); } }\n";
  std::string calls;
  for (uint32_t seed = first_seed; seed < first_seed + count; ++seed) {
    classes += random_class(seed);
    calls += fmt::format("System.out.println(Random{}.run());", seed);
  }
  return classes + "public class Main { public static void main(String[] a) { " + calls + " } }\n";
}

std::map<std::string, std::string> class_files(const std::string& folder) {
  std::map<std::string, std::string> files;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
    if (path.extension() == ".class") files[path.filename()] = read_file(path).value();
  }
  return files;
}

TEST_P(Jdk, JavacWritesTheSameClassFiles) {
  const Scratch plain;
  const Arguments javac{runtime_program(GetParam(), "javac"),
                        "-g",
                        "-d",
                        ".",
                        source_path("tests/count/programs/Traps.java"),
                        plain.write("Main.java", random_sources(1, 4))};
  ASSERT_EQ(run(javac, {.directory = plain.path()}).status, 0);
  const Counted counts(scratch_, javac);
  EXPECT_GT(class_files(plain.path()).size(), 10);
  EXPECT_TRUE(class_files(scratch_.path()) == class_files(plain.path()));
  EXPECT_GT(counts.instructions("com.sun.tools.javac.").size(), 50'000);
  EXPECT_THAT(counts.result.err, Not(HasSubstr("Picked up")));
}

INSTANTIATE_TEST_SUITE_P(, Jdk,
                         ::testing::Values("debian", "openjdk-8", "openjdk-11", "openjdk-21", "openjdk-25"),
                         release_of);

std::map<std::string, int64_t> single_step(const Scratch& scratch) {
  const std::string include = "-I" JVMTI_INCLUDE_DIR;
  const std::string agent = scratch.compile("tests/count/programs/single_step.cpp", "single_step.so",
                                            {"-O0", "-shared", "-fPIC", include, include + "/linux"}, "g++");
  std::istringstream lines(
      run({"java", "-XX:-RewriteFrequentPairs", "-agentpath:" + agent, "Main"}, {.directory = scratch.path()})
          .err);
  std::map<std::string, int64_t> counts;
  std::string method;
  for (int64_t index = 0, count = 0; lines >> method >> index >> count;)
    counts[fmt::format("{} {}", method, index)] = count;
  return counts;
}

TEST(RandomPrograms, EqualSingleStepping) {
  const Scratch scratch;
  const char* first_seed = std::getenv("HOTLINE_FIRST_SEED");
  scratch.compile_java(
      scratch.write("Main.java", random_sources(first_seed != nullptr ? std::stoi(first_seed) : 1, 8)));
  std::map<std::string, int64_t> expected = single_step(scratch);
  ASSERT_GT(expected.size(), 4000);
  const auto expect_equal_under = [&](const std::string& options) {
    const Counted counts(scratch, {"sh", "-c", "exec java -Xverify:all " + options + " Main"});
    std::map<std::string, int64_t> actual = counts.instructions("Random");
    // Single-stepping misses an initialiser that a static call starts, and sometimes what that calls.
    for (auto* each : {&expected, &actual}) {
      std::erase_if(*each, [](const auto& row) { return row.first.find("<clinit>") != std::string::npos; });
    }
    std::vector<std::pair<std::string, int64_t>> differences;
    std::ranges::set_symmetric_difference(expected, actual, std::back_inserter(differences));
    EXPECT_THAT(differences, ::testing::IsEmpty()) << options << counts.result.err;
    EXPECT_THAT(counts.result.out, Not(ContainsRegex("Random[^\n]*COMPILE SKIPPED")));
  };
  expect_equal_under("-Xint");
  expect_equal_under(
      "-Xcomp -XX:TieredStopAtLevel=1 -XX:+PrintCompilation '-XX:CompileCommand=compileonly,Random*::*'");
  expect_equal_under(
      "-Xbatch -XX:-TieredCompilation -XX:CompileThreshold=40 '-XX:CompileCommand=compileonly,Random*::*'");
  // Before version 50 there are no stack map frames, and the rewriter adds no handlers.
  for (auto [name, bytes] : class_files(scratch.path()))
    scratch.write(name, bytes.replace(7, 1, 1, char{49}));
  expect_equal_under("");
}

TEST(OldClasses, SubroutinesAreCounted) {
  using namespace jvm;
  Assembler code;
  const Label again = code.new_label();
  const Label subroutine = code.new_label();
  code.push(0).local(kIstore, 1).bind(again).branch(kJsr, subroutine).branch(kJsr, subroutine);
  code.local(kIload, 1).push(10).branch(kIfIcmplt, again).op(kReturn);
  code.bind(subroutine).local(kAstore, 2).add_one(1).op(kRet).op(2).link();
  const Scratch scratch;
  scratch.write("Old.class", class_with_main("Old", 48, code.bytes()));
  const Counted counts(scratch, {"java", "Old"});
  EXPECT_EQ(counts.runs("Old.main", "ret"), 10);
  EXPECT_EQ(counts.self("Old.main"), 2 + 5 * 5 + 10 * 3 + 1);
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (; times > 0; --times) all += text;
  return all;
}

TEST(LargeMethods, BranchesAreWidenedAndWhatCannotFitIsListed) {
  const Scratch scratch;
  // Each statement is 4 bytes, and grows to 7.
  const std::string statement = "a[0] = 1;";
  scratch.compile_java(scratch.write("Large.java", fmt::format(R"(public class Large {{
      static void far(int[] a) {{ for (int i = 0; i < 5; i++) {{ if (i != 2) {{ {0} }} }} }}
      static void back(int[] a) {{ int i = 0; do {{ {0} }} while (++i < 3); }}
      static void huge(int[] a) {{ {0} {0} }}
      public static void main(String[] s) {{ int[] a = {{0}}; far(a); back(a); huge(a); System.out.print(a[0]); }} }})",
                                                               repeated(statement, 7000))));
  const Counted counts(scratch, {"java", "Large"});
  EXPECT_EQ(counts.result.out, "1");
  EXPECT_EQ(counts.runs("Large.far", "iastore"), 4 * 7000);
  EXPECT_EQ(counts.runs("Large.back", "iastore"), 3 * 7000);
  EXPECT_THAT(counts.notes(), HasSubstr("Not counted (with counters it would pass 64 KB): Large.huge\n"));
}

}  // namespace
}  // namespace hotline::testing
