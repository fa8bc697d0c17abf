#include <fmt/core.h>
#include <re2/re2.h>

#include <set>
#include <sstream>

#include "hotspot/jdk_test.h"
#include "support/racing.h"

namespace hotline::testing {
namespace {

using ::testing::Contains;
using ::testing::StartsWith;

constexpr const char* kLongName = "a thread with a long n\u00e4me \u2603";

void expect_mixed_frames(const Stacks& all) {
  const auto expect = [&](const std::string& pattern, int least = 30) {
    EXPECT_GE(all.count(pattern), least) << pattern << "\n" << all.matching("Mixed");
  };
  expect(R"(;Mixed\.main;.*;Mixed\.inC;Java_Mixed_inC;spin_in_c)");
  expect(R"(;Mixed\.inC;Java_Mixed_inC;call_java;jni_CallStaticLongMethod;.*;Mixed\.fromC;Work\.spin)");
  expect(R"(;Mixed\.viaBareAssembly;\[unknown: native frames that cannot be unwound\];.*;Mixed\.fromC)");
  expect(R"(;Mixed\.initialises;InterpreterRuntime::.*;Mixed\$Late\.<clinit>;.*;Work\.spin)");
  expect(R"(start_thread;java\.lang\.Thread\.run;.*Mixed\$\$Lambda\.run;Mixed\.namedThread)");
  expect(R"(;Mixed\.twice\(int\);Work\.spin)", 15);
  expect(R"(;Mixed\.twice\(java\.lang\.String\[\], long\);Work\.spin)", 15);
  expect(R"(;Mixed\.dispatches;vtable chunks)", 5);
  expect(R"(;Mixed\.copies;.*(arraycopy|copy_memory))");
  expect(R"(;Mixed\.catches;(Mixed\.thrower;){6}java\.lang\.IllegalStateException\.<init>\(\))");
  expect(R"(CompileBroker::compiler_thread_loop)", 5);

  // These have one caller each, wherever in a prologue or a stub the sample fell.
  const Stacks tiny = all.matching(R"(applyAsLong|Mixed\.lambda\$static)");
  EXPECT_GT(tiny.total(), 0) << all.matching("dispatches");
  EXPECT_EQ(tiny.count(R"(;Mixed\.main;Work\.repeat;Mixed\$\$Lambda\.run;Mixed\.dispatches;Mixed\$\$Lambda)"),
            tiny.total())
      << tiny;
  const Stacks ours = all.matching("Mixed|Work|stub|Stub|Blob|Interpreter");
  EXPECT_GE(ours.complete_share(), 99) << ours.matching("truncated");
}

// "Class.method index" for each instruction that javap lists, to its text.
std::multimap<std::string, std::string> listed_instructions(const std::string& listing) {
  const RE2 class_line(R"(^(?:\w+ )*(?:class|interface) ([\w.$]+).*\{)");
  const RE2 method_line(R"(^  \S.*?([\w$]+)\(.*)");
  const RE2 instruction_line(R"(^ +(\d+): ([a-z].*))");
  std::multimap<std::string, std::string> instructions;
  std::istringstream lines(listing);
  std::string owner, method, index, text;
  for (std::string line; std::getline(lines, line);) {
    if (RE2::FullMatch(line, class_line, &owner) || RE2::FullMatch(line, method_line, &method)) continue;
    if (RE2::FullMatch(line, instruction_line, &index, &text)) {
      instructions.emplace(fmt::format("{}.{} {}", owner, method, index), text + " ");
    }
  }
  return instructions;
}

TEST_P(EachJdk, WalksEveryKindOfFrame) {
  const RacesAProcess racing(RacesAProcess::LostUnder::tsan);
  record(mixed());
  expect_mixed_frames(stacks());
  EXPECT_GE(
      stacks({"--by", "line"}).count(at_line("Mixed", "the deoptimised call") + R"(;Mixed\.neverInlined)"),
      30);
  EXPECT_GE(stacks({"--vm-frames"}).count(R"(JavaCalls::call_helper.*;Mixed\.main)"), 500);
  EXPECT_THAT(thread_names(), Contains(kLongName));
  EXPECT_THAT(thread_names(), Contains("main"));
  EXPECT_THAT(thread_names(), Contains(StartsWith("C2 CompilerThread")));
}

TEST_F(JdkTest, WalksOnBpf) {
  if (!is_root()) GTEST_SKIP() << "BPF needs root";
  record(mixed(), {"--capture", "bpf"}, {});
  expect_mixed_frames(stacks());
}

// Left to choose, the tracer takes only a dozen samples of the shortest phase.
TEST_F(JdkTest, WalksOnPtrace) {
  record(mixed(), {"--capture", "ptrace", "-F", "2000"});
  expect_mixed_frames(stacks());
}

// javac is a real program that lives for a second or so, and loads a thousand classes meanwhile.
TEST_P(EachJdk, NamesAShortRunOfJavacAndKeepsItsBytecodeAsTheClassFileHasIt) {
  const RacesAProcess racing;
  const std::string source =
      scratch_.write("Tiny.java", "class Tiny { Runnable r = () -> System.out.print(1); }");
  record({tool("javac"), source}, {"-F", "2500"});
  const Stacks java = stacks().matching(R"(com\.sun\.tools\.javac)");
  EXPECT_GT(java.count(R"(start_thread;.*JavaMain;.*com\.sun\.tools\.javac\.Main\.main)"), 200) << java;
  EXPECT_LT(java.share(R"(\[truncated|\[unknown: Java)"), 2) << java.matching(R"(\[)");

  const Profile read = profile();
  const RE2 plain_method(R"(((?:java|com\.sun)\.[\w.]+)\.(\w+)(?:\(.*)?)");
  std::set<std::string> classes;
  std::vector<std::pair<std::string, const Instruction*>> ours;
  for (const Body& body : read.bodies) {
    std::string owner, method;
    if (!RE2::FullMatch(read[read[body.function].name], plain_method, &owner, &method)) continue;
    if (classes.size() < 60) classes.insert(owner);
    if (!classes.contains(owner)) continue;
    for (const Instruction& each : body.instructions) {
      ours.emplace_back(fmt::format("{}.{} {}", owner, method, each.index), &each);
    }
  }
  Arguments javap{tool("javap"), "-J-XX:TieredStopAtLevel=1",           "-c", "-p",
                  "-cp",         jdk_home(release()) + "/lib/tools.jar"};
  javap.insert(javap.end(), classes.begin(), classes.end());
  const auto theirs = listed_instructions(run(javap).out);
  ASSERT_GT(ours.size(), 2000);
  for (const auto& [place, instruction] : ours) {
    const std::string& opcode = read[instruction->opcode];
    const std::string& operands = read[instruction->operands];
    const bool has_member = RE2::PartialMatch(opcode, "^(get|put|invoke)");
    const std::string member = has_member ? operands.substr(operands.rfind('.') + 1) : "";
    const auto [first, last] = theirs.equal_range(place);
    ASSERT_TRUE(std::any_of(first, last,
                            [&](const auto& listed) {
                              return opcode == "wide" || (listed.second.starts_with(opcode + " ") &&
                                                          listed.second.find(member) != std::string::npos);
                            }))
        << place << ": " << opcode << " " << operands;
  }
}

TEST_P(EachJdk, ReadsThreadNamesUnderOtherObjectLayouts) {
  const RacesAProcess racing;
  std::vector<Arguments> layouts{
      {"-XX:-UseCompressedOops", "-XX:-UseCompressedClassPointers", "-Xshare:off"}};
  if (release() >= 17) layouts.push_back({"-XX:+UseZGC", "-Xmx64m"});
  if (release() >= 25) layouts.push_back({"-XX:+UseCompactObjectHeaders", "-XX:-UsePerfData"});
  for (const Arguments& layout : layouts) {
    record(java("Splits", {"lines=100"}, layout));
    EXPECT_THAT(thread_names(), Contains("main")) << layout.front();
    EXPECT_GT(stacks().count(R"(Splits\.main;.*Splits\.lines)"), 30) << layout.front();
  }
}

TEST_F(JdkTest, FindsThreadsInAnotherPidNamespace) {
  if (run({"unshare", "--pid", "--fork", "--mount-proc", "true"}).status != 0)
    GTEST_SKIP() << "unshare needs root";
  Arguments command = java("Splits", {"lines=200"});
  command.insert(command.begin(), {"unshare", "--pid", "--fork", "--mount-proc"});
  record(command, {}, {});
  EXPECT_THAT(thread_names(), Contains("main"));
  EXPECT_GT(stacks().count(R"(Splits\.main;.*Splits\.lines)"), 100);
}

using JdkWithVirtualThreads = EachJdk;
INSTANTIATE_TEST_SUITE_P(Jdk, JdkWithVirtualThreads, ::testing::Values(21, 25),
                         ::testing::PrintToStringParamName());

TEST_P(JdkWithVirtualThreads, AVirtualThreadsFramesOnTheHeapAreInItsStack) {
  const RacesAProcess racing(RacesAProcess::LostUnder::tsan);
  const std::string carrier =
      R"(ForkJoinWorkerThread\.run;.*;jdk\.internal\.vm\.Continuation\.enterSpecial;)";
  const std::string start = carrier + R"(.*VirtualThread\.run\b.*;Virtual\.lambda[^;]*;)";
  std::vector<Arguments> layouts{{}, {"-Xint"}, {"-XX:+UseZGC", "-Xmx64m"}};
  if (release() >= 25) layouts.push_back({"-XX:+UseCompactObjectHeaders"});
  for (const Arguments& layout : layouts) {
    SCOPED_TRACE(::testing::PrintToString(layout));
    record(java("Virtual", {}, layout), {"--capture", "auto"}, {.ordinary_user = layout.empty()});
    const Stacks fresh = stacks().matching(R"(Virtual\.fresh)");
    EXPECT_GT(fresh.share(start + R"(Virtual\.fresh)"), 99) << fresh;
    const Stacks resumed = stacks({"--task", "the-one"}).matching(R"(Virtual\.resumed;Virtual\.spin)");
    EXPECT_GT(resumed.total(), 100) << stacks();
    EXPECT_GT(resumed.share(start + R"((Virtual\.resumed;){201}Virtual\.spin)"), 99) << resumed;
  }
}

// Each takes its own way down, so a frame of another thread or of an earlier turn would show.
TEST_P(JdkWithVirtualThreads, ManyVirtualThreadsThatYieldAllTheTimeHaveTheirOwnCallers) {
  const RacesAProcess racing(RacesAProcess::LostUnder::tsan);
  record(java("Crowd", {}, {"-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Crowd::*"}),
         {"--capture", "auto"}, {});
  const Stacks all = stacks().matching(R"(Crowd\.(left|right))");
  EXPECT_GT(all.total(), 300);
  EXPECT_GE(all.complete_share(), 99) << all.matching("truncated");
  const Stacks whole = all.matching(R"(Continuation\.enter;)");
  EXPECT_GT(whole.total(), 0.8 * all.total()) << all;
  const Stacks deepest = whole.matching(R"(Crowd\.work)");
  EXPECT_EQ(deepest.count(R"(Crowd\.lambda[^;]*;((Crowd\.left;){31}|(Crowd\.right;){41})Crowd\.work)"),
            deepest.total())
      << deepest;
  EXPECT_GT(stacks({"--task", "VirtualThread"}).count(R"(Crowd\.work)"), 0.9 * deepest.total());
}

TEST_F(NewestJdk, WalksAdaptersFromTheCacheOfCode) {
  const std::string jar = scratch_.path("all.jar");
  const std::string cache = scratch_.path("all.aot");
  Arguments command = java("Adapted", {"1"}, {"-cp", jar, "-XX:AOTCacheOutput=" + cache});
  ASSERT_EQ(
      run({tool("jar"), "cf", jar, "Adapted.class", "Work.class"}, {.directory = scratch_.path()}).status, 0);
  ASSERT_EQ(run(command).status, 0);
  command = java("Adapted", {"500"},
                 {"-cp", jar, "-XX:AOTCache=" + cache, "-XX:CompileCommand=exclude,Adapted::interpreted"});
  record(command, {}, {});
  // No adapter runs while the VM is being created.
  const Stacks adapters = stacks({"--ignore", "Threads::create_vm"}).matching(R"(Adapted\.|I2C|truncated)");
  EXPECT_GT(adapters.count("I2C/C2I adapters"), 10) << adapters;
  EXPECT_GE(adapters.complete_share(), 99) << adapters.matching("truncated");
}

TEST_P(JdkWithVirtualThreads, SaysThatParkedVirtualThreadsAreNotShown) {
  const RacesAProcess racing(RacesAProcess::LostUnder::tsan);
  EXPECT_THAT(record(java("Virtual", {"park"}), {"--wall"}).err,
              ::testing::HasSubstr("parked are not shown"));
}

// An ordinary user learns only rip and rsp of a sleeping thread.
TEST_P(EachJdk, ReachesTheJavaFramesOfSleepingThreads) {
  const Result result = record(java("Waits", {"700"}), {"--wall", "-F", "200"});
  EXPECT_THAT(result.err, ::testing::Not(::testing::HasSubstr("virtual threads")));
  for (const std::string wait : {"sleeps", "parks", "accepts", "selects", "locks"}) {
    const Stacks thread = stacks({"--thread", wait});
    EXPECT_GT(thread.share(R"(start_thread;java\.lang\.Thread\.run;.*;Waits\.)" + wait), 70) << thread;
  }
}

}  // namespace
}  // namespace hotline::testing
