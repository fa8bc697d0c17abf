#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include <filesystem>
#include <sstream>

#include "base/files.h"
#include "otp.h"
#include "process/procfs.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

// The lines of a perf map, by start address.
std::map<uint64_t, std::pair<uint64_t, std::string>> parse_map(const std::string& text) {
  std::map<uint64_t, std::pair<uint64_t, std::string>> ranges;
  std::istringstream lines(text);
  uint64_t start = 0;
  uint64_t size = 0;
  for (std::string name; lines >> std::hex >> start >> size >> std::ws && std::getline(lines, name);) {
    std::erase(name, '\'');  // The VM does not quote reserved words.
    ranges[start] = {size, name};
  }
  return ranges;
}

TEST_P(EachRelease, MapAndSymbolizeAgreeWithTheVmsOwnPerfMap) {
  Child node(erl({"+JPperf", "map", "-eval", R"(io:format("ready~n"), receive after infinity -> ok end.)"}),
             options_);
  node.wait_for("ready");
  const Result map = run_hotline({"map", "-p", node.pid_text()});
  ASSERT_EQ(map.status, 0) << map.err;
  const auto ours = parse_map(map.out);

  // Each of the VM's ranges, at its first and its last byte. It writes the file a buffer at a time.
  const std::string path = "/tmp/perf-" + node.pid_text() + ".map";
  std::string theirs = read_file(path).value_or("");
  std::filesystem::remove(path);
  theirs.resize(theirs.rfind('\n') + 1);
  std::string addresses;
  std::vector<std::string> expected;
  for (auto [start, range] : parse_map(theirs)) {
    auto& [size, name] = range;
    if (size == 0 || name.find("::codeHeader") != std::string::npos) continue;
    if (name.starts_with('$')) name.erase(0, 1);
    if (!name.starts_with("erts_beamasm")) name = name.substr(0, name.find("-CodeInfoPrologue"));
    for (const uint64_t address : {start, start + size - 1}) {
      const auto after = ours.upper_bound(address);
      ASSERT_NE(after, ours.begin());
      const auto& [our_start, our_range] = *std::prev(after);
      ASSERT_LT(address - our_start, our_range.first) << name;
      ASSERT_EQ(our_range.second, name);
    }
    if (name.starts_with("lists:") || name.starts_with("global::")) {
      addresses += fmt::format("{:#x}\n", start + size - 1);
      expected.push_back(name);
    }
  }
  EXPECT_THAT(expected,
              ::testing::IsSupersetOf({"lists:foldl/3", "lists::codeFooter", "global::garbage_collect"}));

  std::string answers = run_hotline({"symbolize", "-p", node.pid_text()}, {.input = addresses}).out;
  EXPECT_TRUE(RE2::PartialMatch(answers, R"(\nlists:foldl/3\nlists\.erl:[1-9])"));
  std::erase(answers, '\'');
  std::vector<std::string> names;
  for (const absl::string_view answer : absl::StrSplit(answers, "\n\n", absl::SkipEmpty())) {
    names.emplace_back(answer.substr(0, answer.find('\n')));
  }
  EXPECT_EQ(names, expected);
}

TEST_P(EachRelease, AModuleNeverLendsItsNamesToTheNextAtItsAddress) {
  prepare("reloading.erl");
  for (const auto& [rounds, iterations] : {std::pair("5", "5000000"), std::pair("100", "100000")}) {
    SCOPED_TRACE(iterations);
    options_.ordinary_user = !options_.ordinary_user;
    record({"-F", "1999"}, erl({"+sbwt", "none", "-run", "reloading", "main", rounds, iterations}));
    const Stacks stacks(profile());
    EXPECT_EQ(stacks.count("call_left/1;right:|call_right/1;left:"), 0) << stacks;
    if (rounds != std::string("5")) continue;  // A busy recorder may never see a module that lives 1 ms.
    EXPECT_GE(stacks.count("reloading:call_left/1;left:spin/2"), 30) << stacks;
    EXPECT_GE(stacks.count("reloading:call_right/1;right:spin/2"), 30) << stacks;
  }
}

class Attached : public OnDebian {
 protected:
  void expect_bif_workload(int pid) const {
    record({"-p", std::to_string(pid), "-d", "1"});
    const Stacks stacks = stacks_of("bif");
    EXPECT_GE(stacks.total(), 20);
    EXPECT_GE(stacks.share(under_middle("callers:bif/1(;erlang:phash2/1)?")), 90) << stacks;
  }
};

TEST_F(Attached, AsAnOrdinaryUser) {
  if (yama_forbids_attaching()) GTEST_SKIP() << "Yama forbids it";
  prepare_callers();
  options_.ordinary_user = true;
  Child node(callers(60'000, {"bif"}), options_);
  node.wait_for("ready");
  expect_bif_workload(node.pid());
}

TEST_F(Attached, FromOutsideItsNamespaces) {
  const Arguments unshare{"unshare", "--pid", "--mount", "--fork", "--mount-proc", "--kill-child"};
  if (!is_root() || run(unshare + Arguments{"true"}).status != 0) {
    GTEST_SKIP() << "needs root, and namespaces";
  }
  prepare_callers();
  Child container(unshare + callers(60'000, {"bif"}), options_);
  container.wait_for("ready");
  expect_bif_workload(static_cast<int>(list_family({static_cast<uint32_t>(container.pid())}).at(1)));
}

TEST_F(Attached, WaitingTimeIsThatOfTheSchedulers) {
  Child node(erl({"-eval", R"(io:format("ready~n"), receive after infinity -> ok end.)"}), options_);
  node.wait_for("ready");
  EXPECT_THAT(record({"--wall", "-p", node.pid_text(), "-d", "0.3"}).err,
              HasSubstr("that of the scheduler threads"));
  const Stacks stacks(profile(), {"--thread", "scheduler|dirty", "--ignore", "waiting for a CPU"});
  EXPECT_GE(stacks.share(R"(^\[scheduler asleep\];)"), 90) << stacks;
  EXPECT_EQ(stacks.count("erts_schedule"), 0) << stacks;
}

class ForeignEmulator : public OnDebian {
 protected:
  void expect_only_native_frames(const std::string& in_banner, const std::string& instead,
                                 const std::string& message) {
    prepare_callers();
    use_copy_of_emulator();
    std::string emulator = scratch_.read("beam.smp");
    emulator.replace(emulator.find(in_banner), instead.size(), instead);
    scratch_.write("beam.smp", emulator);
    const std::string said = record({}, callers(250, {"nif"})).err;
    EXPECT_THAT(said, HasSubstr("hotline: " + message));
    const Stacks stacks(profile());
    EXPECT_GE(stacks.count("spin;churn"), 20) << stacks;
    EXPECT_EQ(stacks.count("callers:"), 0) << stacks;
  }
};

TEST_F(ForeignEmulator, AnUnknownReleaseIsNamed) {
  expect_only_native_frames("Erlang/OTP 25%s", "Erlang/OTP 93",
                            "Erlang/OTP 93 is not a release that Hotline knows");
}

TEST_F(ForeignEmulator, ABuildWithoutTheJitIsNamed) {
  expect_only_native_frames("[jit:ns%s]", "[emu:ns", "this Erlang/OTP 25 runs without the JIT");
}

TEST_F(ForeignEmulator, ABuildThatIsNotWhatItClaimsIsRefused) {
  expect_only_native_frames("Erlang/OTP 25%s", "Erlang/OTP 29", "cannot read this build of Erlang/OTP 29");
}

}  // namespace
}  // namespace hotline::testing
