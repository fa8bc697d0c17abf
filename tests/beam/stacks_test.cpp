#include <gmock/gmock.h>
#include <re2/re2.h>

#include <csignal>
#include <set>

#include "otp.h"
#include "profile/recording.h"
#include "support/paths.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

struct Workload {
  std::string name;
  std::string callers;    // Beneath middle/1, in at least 98% of its samples.
  std::string innermost;  // In most of them.
};

// Entering and leaving a BIF or NIF passes through others, such as erts_internal:garbage_collect/1.
const std::string kBuiltins = R"((;(erlang|erts_internal|ets):\w+/\d)*)";

const std::vector<Workload> kWorkloads = {
    {"pure", "callers:pure/2", "callers:pure/2"},
    {"bif", "callers:bif/1" + kBuiltins, "callers:bif/1;erlang:phash2/1;"},
    {"compare", "callers:compare/1", "callers:compare/1;."},
    {"stale", "callers:stale/1", "callers:stale/1;."},
    {"collect", "callers:collect/1" + kBuiltins, R"(\[garbage collection\];)"},
    {"dirty_collect", "callers:dirty_collect/1" + kBuiltins, R"(\[garbage collection\];)"},
    {"nif", "callers:nif/0(;callers:spin/0)?", "callers:spin/0;.*;spin;churn"},
    {"dirty_nif", "callers:dirty_nif/0(;callers:spin_dirty/0)?" + kBuiltins,
     "spin_dirty/0;.*spin_dirty;churn"},
    {"match_spec", R"(callers:match_spec/1(;lists:seq\w*/\d)*(;erlang:'\+\+'/2)?)" + kBuiltins,
     "ets:select_count/2;"},
};

class KnownCallers : public OtpTest {
 protected:
  void record_workloads(const Arguments& flags = {}) {
    prepare_callers();
    Arguments names;
    for (const Workload& workload : kWorkloads) names.push_back(workload.name);
    record({"-F", "2999"}, callers(150, names, flags));
  }

  void expect_known_callers() const {
    const Stacks all(profile());
    // Under ptrace one sample can stand for several percent, so one may fall on a process's start or end.
    const Profile read = read_recording(as_bytes(scratch_.read("profile.hotline"))).profile;
    const int64_t one_sample = std::ranges::max(read.samples, {}, [&](const Sample& sample) {
                                 return sample.task != StringId::none ? sample.weight : 0;
                               }).weight;
    for (const Workload& workload : kWorkloads) {
      SCOPED_TRACE(workload.name);
      const Stacks stacks = stacks_of(workload.name);
      const Stacks with_vm = stacks_of(workload.name, {"--vm-frames"});
      EXPECT_GE(stacks.total(), 100);
      EXPECT_GE(stacks.count(under_middle(workload.callers)) + one_sample, 0.98 * stacks.total()) << stacks;
      EXPECT_GE(with_vm.share(workload.innermost), 80) << with_vm;
      // No sample of its function went to another process.
      const std::string function = "callers:" + workload.name + "/";
      EXPECT_GE(stacks.count(function) + one_sample, 0.98 * all.count(function));
    }
    // The emulator's own frames are hidden, with symbols or without, and a NIF's are not.
    EXPECT_GE(stacks_of("bif").share("erlang:phash2/1$"), 80) << stacks_of("bif");
    EXPECT_GE(stacks_of("compare").share("callers:compare/1$"), 80) << stacks_of("compare");
    EXPECT_GE(stacks_of("nif").share("callers:spin/0;spin;churn"), 80) << stacks_of("nif");
  }
};

class KnownCallersOfEach : public KnownCallers,
                           public ::testing::WithParamInterface<std::tuple<int, bool>> {};

TEST_P(KnownCallersOfEach, SamplesHaveExactlyThoseCallersAndTheRightProcess) {
  const auto [release, as_root] = GetParam();
  if (as_root && !is_root()) GTEST_SKIP() << "needs root";
  use_release(release);
  if (IsSkipped()) return;
  options_.ordinary_user = !as_root;
  record_workloads();
  expect_known_callers();
}

INSTANTIATE_TEST_SUITE_P(Otp, KnownCallersOfEach,
                         ::testing::Combine(::testing::Range(25, 30), ::testing::Bool()),
                         [](const auto& info) {
                           return std::to_string(std::get<0>(info.param)) +
                                  (std::get<1>(info.param) ? "_root" : "_user");
                         });

TEST_F(KnownCallers, WithFramePointers) {
  use_release(28);
  if (IsSkipped()) return;
  record_workloads({"+JPperf", "fp"});
  expect_known_callers();
}

TEST_F(KnownCallers, WithoutAnySymbols) {
  use_release(29);
  if (IsSkipped()) return;
  ASSERT_EQ(run({"strip", use_copy_of_emulator()}).status, 0);
  record_workloads();
  expect_known_callers();
}

TEST_P(EachRelease, LinesAndProcessesAreNamedAsErlangNamesThem) {
  prepare_callers();
  const Result result = record({}, callers(100, {"bif", "included", "clauses", "unnamed", "by_proc_lib"}));
  const auto line = [](const std::string& file, const std::string& marker) {
    return RE2::QuoteMeta(" (" + file + ":" + std::to_string(line_of("tests/beam/programs/" + file, marker)) +
                          ")");
  };
  const Stacks bif = stacks_of("bif", {"--by", "line"});
  EXPECT_GE(bif.share("^callers:outer/1" + line("callers.erl", "outer's call") + ";.*callers:bif/1" +
                      line("callers.erl", "bif's line")),
            90)
      << bif;
  const Stacks included = stacks_of("included", {"--by", "line"});
  EXPECT_GE(included.share(R"(callers:included/2 \(included.hrl:)"), 90) << included;
  EXPECT_GT(included.share(line("included.hrl", "included's line")), 20) << included;

  // A guard has no mark of its own, and follows the code of the clause before.
  const Stacks clauses = stacks_of("clauses", {"--by", "line"});
  EXPECT_GE(clauses.share("callers:clauses/1$"), 90) << clauses;
  EXPECT_EQ(clauses.count(line("callers.erl", "never runs")), 0) << clauses;

  for (const auto& [name, call] : {std::pair("unnamed", "start"), std::pair("by_proc_lib", "init")}) {
    std::string pid;
    ASSERT_TRUE(RE2::PartialMatch(result.out, std::string(name) + " is (<[0-9.]+>)", &pid)) << result.out;
    EXPECT_GE(stacks_of(pid, {"--by", "task"}).share(std::string("^callers:") + call + "/1;.*callers:pure/2"),
              90);
  }
  const std::string dump = run_hotline({"dump", profile()}).out;
  EXPECT_THAT(dump, HasSubstr(scratch_.path("callers.erl")));
  EXPECT_THAT(dump, ::testing::ContainsRegex("/lib/stdlib-[0-9.]+/ebin/proc_lib.beam"));
}

TEST_P(EachRelease, ShortProcessesAreOneTaskAndNamesKeepNoSecrets) {
  prepare("crowd.erl");
  record({}, erl({"+sbwt", "none", "-run", "crowd", "main"}));
  const Stacks stacks = Stacks(profile(), {"--by", "task"}).matching("crowd:spin/1");
  EXPECT_GE(stacks.count("^crowd:brief/0;"), 20) << stacks;
  EXPECT_GE(stacks.count("^session_:id;"), 20) << stacks;
  EXPECT_EQ(stacks.share("^(crowd:brief/0|session_:id);"), 100) << stacks;
  const Stacks served = Stacks(profile(), {"--by", "task"}).matching("crowd:work/1");
  EXPECT_GE(served.share("^crowd:served/0;"), 70) << served;
  EXPECT_EQ(served.share(R"(^(crowd:served/0|\[unknown: initial call\]);)"), 100) << served;
  EXPECT_THAT(run_hotline({"dump", profile()}).out, ::testing::Not(HasSubstr("9f86d081")));
}

TEST_F(OnDebian, DeepStacksKeepTheirRoot) {
  prepare_callers();
  record({"-F", "499"}, callers(200, {"deep", "very_deep"}));
  const auto depths_under_pure = [&](const std::string& task) {
    std::set<int64_t> depths;
    const Stacks under_pure = stacks_of(task).matching("callers:pure/2$");
    for (const auto& [stack, count] : under_pure.lines()) depths.insert(std::ranges::count(stack, ';'));
    return depths;
  };
  EXPECT_THAT(depths_under_pure("deep"), ::testing::ElementsAre(3002));
  const Stacks very_deep = stacks_of("very_deep").matching("callers:pure/2$");
  EXPECT_EQ(very_deep.share(R"(^callers:outer/1;callers:middle/1;(callers:deep/1;)+)"
                            R"(\[unknown: middle of a deep Erlang stack\];(callers:deep/1;)+callers:pure/2)"),
            100);
  const std::string tree = run_hotline({"report", profile(), "--tree", "--task", "deep"}).out;
  EXPECT_LT(std::ranges::count(tree, '\n'), 100) << "recursion is folded";
}

TEST_F(OnDebian, CollectionsExceptionsAndNifsWithoutUnwindTables) {
  prepare_callers();
  record({"-F", "2999"}, callers(200, {"allocate", "raising", "bare_nif"}));
  const Stacks allocate = stacks_of("allocate", {"--vm-frames"});
  EXPECT_GE(allocate.share(under_middle("callers:allocate/2")), 95) << allocate;
  EXPECT_GE(allocate.share(R"(callers:allocate/2;\[garbage collection\];)"), 20) << allocate;
  EXPECT_EQ(allocate.count("callers:allocate/2;(global[^;]*;)*erts_garbage_collect"), 0) << allocate;

  const Stacks raising = stacks_of("raising", {"--vm-frames"});
  EXPECT_GE(raising.share(R"(^callers:outer/1;callers:middle/1;(callers:raising/1|\[unknown: the function))"),
            95)
      << raising;
  EXPECT_GE(raising.share("callers:raising/1;callers:thrower/1;(global[^;]*;)*handle_error"), 10) << raising;

  const Stacks bare = stacks_of("bare_nif");
  EXPECT_GE(
      bare.share(under_middle(R"(callers:bare_nif/0;callers:spin_bare/0;\[unknown: native [^;]*;bare_loop)")),
      95)
      << bare;
}

TEST_F(OnDebian, BusyWaitingIsNamedAndBelongsToNoProcess) {
  prepare("idle.escript");
  RunOptions preloaded = options_;
  preloaded.environment["LD_PRELOAD"] =
      scratch_.compile("tests/beam/programs/no_yield.c", "no_yield.so", {"-shared", "-fPIC"});
  const Child node({program("escript"), "idle.escript"}, preloaded);
  node.wait_for("ready");
  Child recorder(hotline_command({"record", "-F", "4999", "-p", node.pid_text()}), options_);
  recorder.wait_for("Ctrl-C ends it");
  const auto yields = [&] { return Stacks(profile(), {"--vm-frames"}).matching("sched_yield"); };
  ASSERT_TRUE(eventually([&] { return yields().total() >= 200; }));
  recorder.signal(SIGINT);
  recorder.finish();
  EXPECT_GE(yields().share(R"(^\[scheduler busy-waiting\];)"), 95) << yields();
  EXPECT_EQ(stacks_of(".").count("busy-waiting"), 0);
  EXPECT_THAT(run_hotline({"report", profile(), "--by", "process"}).out, HasSubstr("idle.escript"));
}

TEST_F(OnDebian, ElixirIsNamedAsElixirNamesIt) {
  prepare("summing.exs");
  record({}, {program("elixir"), "summing.exs"});
  const Stacks stacks = stacks_of("Shop.Till", {"--by", "line"});
  const std::string line = std::to_string(line_of("tests/beam/programs/summing.exs", "the closure"));
  EXPECT_GE(
      stacks.share(R"(Shop\.Cart\.valid\?/2 \(summing\.exs:\d+\);.*Shop\.Cart\.total/1 \(summing\.exs:)" +
                   line + R"(\);Enum\."-reduce/3-lists\^foldl/2-0-"/3 \(lib/enum\.ex:\d+\))"),
      90)
      << stacks;
  EXPECT_THAT(run_hotline({"dump", profile()}).out, HasSubstr("/lib/elixir/ebin/Elixir.Enum.beam"));
  EXPECT_GE(stacks.share(R"(;anonymous fn/2 in Shop\.Cart\.total/1 \(summing\.exs:)" + line), 20) << stacks;
}

TEST_F(OnDebian, PerfAloneLabelsWhatItCannotSee) {
  prepare_callers();
  options_.ordinary_user = true;
  record({"--capture", "perf"}, callers(150, {"pure", "bif", "dirty_nif"}));
  const Stacks all(profile(), {"--vm-frames"});
  EXPECT_GE(all.matching("callers:pure/2").share(under_middle("callers:pure/2")), 95) << all;
  for (const char* in_c : {"phash2_1", "spin_dirty"}) {
    EXPECT_EQ(all.matching(in_c).share(R"(^\[truncated: Erlang callers need --capture bpf or ptrace\])"), 100)
        << all;
  }
}

}  // namespace
}  // namespace hotline::testing
