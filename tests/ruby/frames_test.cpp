#include <fmt/core.h>

#include <csignal>

#include "base/files.h"
#include "base/text.h"
#include "binary/elf_file.h"
#include "formats/open.h"
#include "ruby_support.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kLost = R"(\[truncated|\[unknown: (Ruby|C frames|generated))";

// With --vm-frames, each stack of the main thread's Ruby code goes through the VM down to the program's
// start.
void expect_whole_c_stacks(const Stacks& all) {
  const Stacks counting = all.matching("Object#count\\b");
  EXPECT_GT(counting.total(), 30) << all;
  EXPECT_EQ(counting.count(kLost), 0) << counting;
  EXPECT_EQ(counting.count("__libc_start_main.*;<main> "), counting.total()) << counting;
}

TEST_P(EachRuby, ListsInstructionsAndLinesAsRubyDoes) {
  const std::string rubys = record({"long.rb"}).out;
  const Profile read = open_profiles({profile()}).profile;
  std::string ours;
  std::string operands;
  for (const Body& body : read.bodies) {
    if (read[read[body.function].name] != "Object#long") continue;
    for (const Instruction& each : body.instructions) {
      ours += fmt::format("{} {} {}\n", each.index, read[each.opcode], each.line);
      operands += read[each.operands] + ";";
    }
  }
  EXPECT_GT(rubys.size(), 10'000);
  EXPECT_EQ(ours, rubys);
  EXPECT_THAT(operands, ContainsRegex("sum;7;<;-> [0-9]+;sum;abs;sum;"));
  EXPECT_THAT(operands, Not(HasSubstr("secret")));
  EXPECT_THAT(run_hotline({"annotate", "Object#long", profile(), "--asm"}).out,
              ContainsRegex("sum \\+= [0-9]+\n[^\n]*getlocal_WC_0 +sum"));
}

TEST_P(EachRuby, FollowsThreadsAndFibersWithWholeCStacks) {
  record({"frames.rb", "in_thread_and_fiber"});
  const Stacks counting =
      stacks({"--thread", "a-name-that-the-kernel-would-cut"}).matching("Object#count\\b");
  const int64_t in_fiber = counting.count(R"(^block \(2 levels\) in Object#in_thread_and_fiber \([^;]*)" +
                                          ruby_line("frames.rb", "makes a fiber") + ";Object#counting ");
  const int64_t in_thread = counting.count("^block in Object#in_thread_and_fiber [^;]*;Object#counting ");
  EXPECT_GT(in_fiber, 30) << counting;
  EXPECT_GT(in_thread, 30) << counting;
  EXPECT_EQ(in_fiber + in_thread, counting.total()) << counting;
  const Stacks all = stacks({"--vm-frames"}).matching("Object#count\\b");
  EXPECT_EQ(all.count(kLost), 0) << all;
}

TEST_P(OldestAndNewestRuby, NeedsNoSymbols) {
  ASSERT_EQ(run({"strip", copy_library()}).status, 0);
  record({"frames.rb", "counting"});
  expect_whole_c_stacks(stacks({"--vm-frames"}));
  const Stacks counting = stacks().matching("Object#count\\b");
  EXPECT_EQ(counting.count(R"(;Hash#each;block \(2 levels\) in Object#counting [^;]*;Object#count )"),
            counting.total());
}

TEST_P(OldestAndNewestRuby, NeverChargesTheLineBeforeAJumpsTarget) {
  record({"frames.rb", "branches"}, {.record_options = {"-F", "4999"}});
  EXPECT_GT(stacks().count("Object#branch "), 100);
  EXPECT_EQ(stacks().count(ruby_line("frames.rb", "is never run")), 0) << stacks();
}

TEST_P(OldestAndNewestRuby, PutsCFramesBetweenTheRubyFramesThatTheyLieBetween) {
  record({"frames.rb", "sorting"});
  const Stacks counting = stacks().matching("Object#count\\b");
  EXPECT_GT(counting.total(), 20);
  EXPECT_EQ(counting.count(R"(;Array#sort;[^#]*qsort_r[^#]*;block \(2 levels\) in Object#sorting )"),
            counting.total())
      << counting;
}

TEST_P(OldestAndNewestRuby, ChargesCollectionOnlyToTheThreadThatCollects) {
  record({"frames.rb", "collecting"});
  const Stacks collecting = stacks().matching(ruby_line("frames.rb", "collects") + ";GC.start");
  EXPECT_GT(collecting.total(), 20);
  EXPECT_GT(collecting.share(R"(;\[garbage collection\])"), 70) << collecting;
  // Only inside zlib: its thread may well collect in Ruby's deflate_run, which allocates.
  const Stacks squeezing = stacks().matching(R"(;Zlib[#.]deflate;.*libz\.so|;Zlib[#.]deflate;.*;deflate\b)");
  EXPECT_GT(squeezing.total(), 30) << stacks();
  EXPECT_EQ(squeezing.count("garbage collection"), 0) << squeezing;
}

TEST_P(OldestAndNewestRuby, KeepsDeepStacksWholeAndSaysWhenOneIsTooDeep) {
  record({"frames.rb", "deep"});
  const Stacks deep = stacks().matching("Object#count\\b");
  EXPECT_GT(deep.total(), 30);
  for (const auto& [stack, weight] : deep.lines()) EXPECT_GT(std::ranges::count(stack, ';'), 1000);
  EXPECT_EQ(deep.count(kLost), 0);
  record({"frames.rb", "too_deep"});
  const Stacks cut = stacks().matching("Object#count\\b");
  EXPECT_GT(cut.total(), 10);
  EXPECT_EQ(cut.count(R"(^\[truncated: Ruby stack too deep to copy\];Object#descend)"), cut.total());
}

TEST_P(OldestAndNewestRuby, UnderAJitHasCallersAndWholeCStacksButGuessesNoLine) {
  for (const std::string jit : {"--yjit", "--zjit"}) {
    if (jit == "--zjit" && GetParam() < "4") continue;
    SCOPED_TRACE(jit);
    const Result result =
        record({"frames.rb", "counting"}, {.ruby_options = {jit, jit + "-call-threshold=2"}});
    EXPECT_THAT(result.err, HasSubstr("Ruby's JIT does not say which line it runs"));
    expect_whole_c_stacks(stacks({"--vm-frames"}));
    const Stacks compiled = stacks({"--vm-frames"}).matching(R"(Object#count\b[^#]*\[JIT code\])");
    EXPECT_GT(compiled.total(), 30);
    EXPECT_EQ(compiled.count(R"(Object#count \([^;]*:\d+\))"), 0) << compiled;
    const Stacks counting = stacks().matching("Object#count\\b");
    EXPECT_EQ(counting.count(ruby_line("frames.rb", "calls count") + ";Object#count\\b"), counting.total())
        << counting;
  }
}

TEST_P(OldestAndNewestRuby, ShowsNoFrameThatYjitHasOnlyHalfMade) {
  record({"frames.rb", "calling"}, {.ruby_options = {"--yjit"}, .record_options = {"-F", "9999"}});
  const Stacks all = stacks();
  EXPECT_GT(all.count(ruby_line("frames.rb", "calls Ruby") + ";Object#add_one"), 0) << all;
  EXPECT_EQ(all.count(ruby_line("frames.rb", "calls C") + ";Object#add_one"), 0);
  EXPECT_EQ(all.count(ruby_line("frames.rb", "calls Ruby") + ";Array#first"), 0);
  EXPECT_EQ(all.count("Ruby frames were not copied"), 0);
}

TEST_P(OldestAndNewestRuby, AnAddressThatIsReusedOrCompactedLendsNoName) {
  record({"reuse.rb"});
  const Stacks all = stacks();
  EXPECT_EQ(all.count("from_left.*east"), 0) << all.matching("from_left.*east");
  EXPECT_EQ(all.count("from_east.*left"), 0) << all.matching("from_east.*left");
  EXPECT_GT(all.count("#evaluated.*;Object#work_"), 0) << all;
  EXPECT_GT(all.count("#loaded.*;Object#work_"), 0) << all;
  EXPECT_GT(all.count(";Of_(left|east)#shared"), 0) << all;
}

TEST_P(OldestAndNewestRuby, NamesForkedWorkers) {
  record({"frames.rb", "forking"});
  const Stacks counting = stacks().matching("Object#count\\b");
  EXPECT_GT(counting.total(), 50) << stacks();
  EXPECT_EQ(counting.count(R"(^<main> .*[#.]fork;block \(2 levels\) in Object#forking )"), counting.total())
      << counting;
}

TEST_P(OldestAndNewestRuby, NamesWorkersThatHaveEndedFromTheirParent) {
  if (!is_root()) GTEST_SKIP() << "only bpf samples while the recorder is stopped";
  record({"frames.rb", "forking"}, {.is_recorder_late = true});
  EXPECT_GT(stacks().count(R"(^<main> .*Object#count \([^;]*)" + ruby_line("frames.rb", "counts")), 50)
      << stacks();
}

// Makes a copy of the library claim another version.
class MislabelledRuby : public RubyTest {
 protected:
  void expect_refusal(const std::string& version, const std::string& why) {
    const std::string library = copy_library();
    const auto elf = ElfFile::open(library);
    const size_t offset =
        elf->bytes_at(elf->find_export("ruby_version")->address).data() - elf->file().bytes().data();
    std::string bytes = read_file(library).value();
    scratch.write(std::string(base_name(library)), bytes.replace(offset, version.size(), version));

    const RunOptions options{.directory = scratch.path()};
    const Child target({ruby, "--disable-gems", "-e", "$stderr.puts :ready; nil while true"}, options);
    target.wait_for("ready");
    Child recorder(hotline_command({"record", "-p", target.pid_text()}), options);
    const std::string message =
        fmt::format("Ruby {} at {} {}, so only its native frames can be shown", version, library, why);
    recorder.wait_for(message);
    ASSERT_TRUE(eventually([&] {
      return run_hotline({"report", profile()}).out.find("libruby") != std::string::npos;
    }));
    recorder.signal(SIGINT);
    const Result result = recorder.finish();
    EXPECT_EQ(result.err.find("hotline: " + message), result.err.rfind("hotline: Ruby"));
    EXPECT_EQ(stacks().count("ruby_run_node"), stacks().total()) << stacks();
  }
};
INSTANTIATE_TEST_SUITE_P(, MislabelledRuby, ::testing::Values("3.1"));

TEST_P(MislabelledRuby, AnUnknownVersionIsNamedAndKeepsItsNativeFrames) {
  expect_refusal("9.9.9", "is not among the supported versions, 3.1 to 4.0");
}

TEST_P(MislabelledRuby, ALayoutThatTheProcessContradictsIsRefused) {
  expect_refusal("3.3.0", "is not laid out as that version's source says, in its table of symbols");
}

}  // namespace
}  // namespace hotline::testing
