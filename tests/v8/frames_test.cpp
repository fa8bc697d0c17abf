// Programs that stay in one stack, so that every sample's frames are known.

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include <csignal>
#include <filesystem>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "profile/labels.h"
#include "profile/recording.h"
#include "runtimes/v8/v8.h"
#include "support/node.h"
#include "support/paths.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kSteady = "tests/replay/programs/steady.js";
constexpr const char* kSpin = "function spin() { console.log('ready'); for (let x = 0; ; ) x ^= 3; }\n";

std::string program_text(const std::string& name) {
  return read_file(source_path("tests/v8/programs/" + name)).value();
}

auto has_only(const auto& matcher) {
  return ::testing::AllOf(Not(::testing::IsEmpty()), ::testing::Each(matcher));
}

class Steady : public ::testing::Test {
 protected:
  virtual std::string version() const { return kNewestNode; }
  void SetUp() override {
    node = node_of(version());
    if (node.empty()) GTEST_SKIP() << version() << " is not installed; see ./dev runtimes";
  }

  // Attaches once the program has said "ready", and records some of its CPU time.
  void record(
      const Arguments& command, const std::function<void()>& when_ready = [] {}) {
    const Child target(command, options);
    target.wait_for("ready");
    when_ready();
    ASSERT_TRUE(let_run(target.pid(), 50 * kMillisecond));
    Child recorder(hotline_command({"record", "-p", target.pid_text()}), options);
    recorder.wait_for("Ctrl-C ends it");
    ASSERT_TRUE(let_run(target.pid(), 50 * kMillisecond));
    recorder.signal(SIGINT);
    result = recorder.finish();
    ASSERT_EQ(result.status, 0) << result.err;
    profile = read_recording(as_bytes(scratch.read("profile.hotline"))).profile;
  }
  // A sample between two tiers may lack a line.
  Arguments unoptimised() const {
    return Arguments{node, "--no-opt", "--no-sparkplug"} +
           (version() == kOldestNode ? Arguments{} : Arguments{"--no-maglev"});
  }
  void record_script(
      const std::string& name, const std::string& text, const std::function<void()>& when_ready = [] {}) {
    record(unoptimised() + Arguments{scratch.write(name, text)}, when_ready);
  }

  // The program's frames from the root to `spin`, whose own column varies, in each stack that has any.
  std::set<std::string> stacks(bool with_tiers = false) const {
    std::set<std::string> all;
    for (const Sample& sample : profile.samples) {
      std::string text;
      for (StackId id = sample.stack; id != StackId::none; id = profile[id].caller) {
        for (const Frame& frame : profile[profile[id].location].frames) {
          const Function& function = profile[frame.function];
          const std::string& file = profile[file_of(profile, frame)];
          if (function.runtime != v8::kRuntime || profile[id].vm_frame || file.starts_with("node:")) continue;
          std::string shown = profile[function.name];
          const bool is_spin = shown.starts_with("spin");
          if (!file.empty()) shown += fmt::format(" {}:{}", base_name(file), frame.line);
          if (!file.empty() && !is_spin) shown += fmt::format(":{}", frame.column);
          if (with_tiers && !is_spin && frame.kind == FrameKind::jit)
            shown += frame.inlined ? " inlined" : " compiled";
          text.insert(0, shown + (text.empty() ? "" : "; "));
        }
      }
      // V8 runs a module as a generator.
      if (!text.empty()) all.insert(absl::StrReplaceAll(text, {{"Generator.next; ", ""}}));
    }
    return all;
  }

  void expect_all_tiers(const Arguments& command) {
    ASSERT_NO_FATAL_FAILURE(record(command + Arguments{"--allow-natives-syntax", source_path(kSteady)}));
    const bool has_maglev = version() == kNewestNode;
    EXPECT_THAT(
        stacks(true),
        ElementsAre(fmt::format(
            "(top level) steady.js:44:12; Cart.total steady.js:4:20; Array.map; "
            "baseline steady.js:9:10 compiled; maglev steady.js:13:10{}; inMaglev steady.js:17:10{}; "
            "turbofan steady.js:21:10 compiled; inTurbofan steady.js:25:10 inlined; spin steady.js:31",
            has_maglev ? " compiled" : "", has_maglev ? " inlined" : "")));
    const Stacks spinning = Stacks(scratch.path("profile.hotline")).matching("spin");
    EXPECT_EQ(spinning.count("^_start;"), spinning.total()) << spinning;
  }

  const Scratch scratch;
  const RunOptions options{.directory = scratch.path()};
  std::string node;
  Result result;
  Profile profile;
};

class SteadyEach : public Steady, public ::testing::WithParamInterface<std::string> {
  std::string version() const override { return GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(, SteadyEach, ::testing::Values(kOldestNode, kNewestNode),
                         [](const auto& info) { return info.param.substr(info.param.find('-') + 1); });

TEST_P(SteadyEach, AStrippedNodeHasEveryTier) {
  const NodeCopy copy(scratch, node);
  ASSERT_EQ(run({"strip", copy.binary}).status, 0);
  expect_all_tiers(copy.command);
}

TEST_P(SteadyEach, TheFlagsOfOtherToolsChangeNothing) {
  expect_all_tiers({node, "--interpreted-frames-native-stack"});
}

TEST_P(SteadyEach, DeoptimisedCallersKeepTheirLines) { expect_all_tiers({"env", "DEOPTIMISE=1", node}); }

TEST_F(Steady, AnAddressOfARunningProcessIsSymbolized) {
  const Child target({node, "--allow-natives-syntax", "--perf-basic-prof", source_path(kSteady)}, options);
  target.wait_for("ready");
  const std::string map = "/tmp/perf-" + target.pid_text() + ".map";
  const std::string entries = read_file(map).value();
  std::filesystem::remove(map);
  std::string address;
  ASSERT_TRUE(RE2::PartialMatch(entries, R"((\w+) \w+ JS:\*'?turbofan )", &address));
  EXPECT_THAT(run_hotline({"symbolize", "-p", target.pid_text(), address}).out,
              ContainsRegex("^turbofan\n.*steady.js:20"));
}

TEST_P(SteadyEach, AModuleInTwoByteTextHasItsNamesAndColumns) {
  record_script(
      "m.mjs",
      std::string("\ufeff// \U0001F525\r\n") + kSpin +
          "function Shop() {}\r\n"
          "Shop.prototype.open = function () { '\U0001F525'; gr\u00f6\u00dfe(); };\r\n"
          "const gr\u00f6\u00dfe = () => Till.sum;\n"
          "class Till { static get sum() { return new Till(); } constructor() { (() => spin())(); } }\n"
          "new Shop().open();\n");
  EXPECT_THAT(stacks(),
              ElementsAre("(top level) m.mjs:7:12; Shop.open m.mjs:4:43; gr\u00f6\u00dfe m.mjs:5:26; "
                          "Till.get sum m.mjs:6:40; Till m.mjs:6:84; (anonymous) m.mjs:6:77; spin m.mjs:2"));
}

class CopiedBuiltins : public Steady {
  std::string version() const override { return "nodejs-22"; }
};

// V8 copies its built-ins where it cannot map its file again, as in many containers.
TEST_F(CopiedBuiltins, AreStillKnown) {
  const NodeCopy copy(scratch, node);
  expect_all_tiers(
      {"sh", "-c", R"(exec 3<"$0"; rm "$0"; LD_PRELOAD=/proc/self/fd/3 exec "$@")", copy.binary, node});
}

TEST_F(Steady, EvaluatedTextIsNotRecorded) {
  record(unoptimised() +
         Arguments{"-e", fmt::format("import('data:text/javascript,/*secret*/ eval(`{}spin()`)')",
                                     absl::StrReplaceAll(kSpin, {{"'", "\""}, {"\n", "%0a"}}))});
  EXPECT_THAT(stacks(), ElementsAre("(top level) [data: URL]:1:12; (top level) [eval]:2:1; spin [eval]:1"));
  EXPECT_THAT(run_hotline({"dump", "profile.hotline"}, options).out,
              ::testing::AllOf(HasSubstr("spin"), Not(HasSubstr("secret"))));
}

TEST_F(Steady, TheFirstScreenHasTheOwnLineAboveAPackage) {
  scratch.write("node_modules/@shop/slow/index.js",
                kSpin + std::string("exports.price = function price() { spin(); };"));
  record_script("app.js", "function checkout() {\n  require('@shop/slow').price();\n}\ncheckout();\n");
  EXPECT_THAT(result.out + result.err, ContainsRegex("app.js:2 +checkout [^ ]+ price"));
  EXPECT_THAT(run_hotline({"annotate", "checkout"}, options).out,
              HasSubstr("require('@shop/slow').price();"));
  EXPECT_THAT(run_hotline({"report", "--by", "process"}, options).out, HasSubstr("app.js"));
}

constexpr const char* kTypeScriptStack =
    "(top level) cart.ts:20:26; Cart.total cart.ts:10:23; Array.map; (anonymous) cart.ts:10:43; spin "
    "cart.ts:16";

TEST_P(SteadyEach, TypeScriptHasItsLinesFromAMapFile) {
  scratch.write("cart.js.map", program_text("cart.js.map"));
  scratch.write("cart.ts", program_text("cart.ts"));
  record_script("cart.js", program_text("cart.js"));
  EXPECT_THAT(stacks(), ElementsAre(kTypeScriptStack));
  EXPECT_THAT(run_hotline({"annotate", "spin"}, options).out, HasSubstr("function spin(value: number"));
}

TEST_F(Steady, TypeScriptHasItsLinesFromAnInlineMap) {
  std::string text = program_text("cart.js");
  text.replace(
      text.rfind('=') + 1, text.npos,
      "data:application/json;charset=utf-8;base64," + absl::Base64Escape(program_text("cart.js.map")));
  record_script("cart.js", text);
  EXPECT_THAT(stacks(), ElementsAre(kTypeScriptStack));
}

TEST_F(Steady, AMapOfALaterBuildIsNotUsed) {
  scratch.write("cart.js.map", program_text("cart.js.map"));
  record_script("cart.js", program_text("cart.js"),
                [&] { scratch.write("cart.js", "\n" + program_text("cart.js")); });
  EXPECT_THAT(
      result.err,
      HasSubstr("cart.js keeps its own lines, since its source map cannot be used: the script on disk"));
  EXPECT_THAT(stacks(), has_only(HasSubstr("Cart.total cart.js:6:27")));
}

TEST_F(Steady, ADamagedMapIsNamedAndNothingIsLost) {
  scratch.write("cart.js.map", program_text("cart.js.map").substr(0, 50));
  record_script("cart.js", program_text("cart.js"));
  EXPECT_THAT(result.err, HasSubstr("its source map cannot be used: it is not JSON at byte"));
  EXPECT_THAT(stacks(), has_only(HasSubstr("Cart.total cart.js:6:27")));
}

TEST_P(SteadyEach, ClassFieldsAreNoConstructor) {
  record_script("a.js", kSpin + std::string("class Cart { total = spin(); }\nnew Cart();"));
  EXPECT_THAT(stacks(),
              ElementsAre(ContainsRegex(R"(; Cart a.js:[0-9:]+; (Cart.)?\(class fields\) a.js:2:22; spin)")));
}

// One sample in 20,000 finds the loop's handler just back from a call, with its registers not yet reloaded.
TEST_F(Steady, AHandlerThatIsBackFromACallHasItsLine) {
  const Child target(unoptimised() + Arguments{scratch.write("a.js", kSpin + std::string("spin();"))},
                     options);
  target.wait_for("ready");
  ASSERT_EQ(run_hotline({"record", "-F", "20000", "-d", "3", "-p", target.pid_text()}, options).status, 0);
  const Stacks lines(scratch.path("profile.hotline"), {"--by", "line"});
  EXPECT_GT(lines.count(R"(;spin \([^;]*a\.js:1\))"), 100) << lines;
  EXPECT_EQ(lines.count(";spin($|;)"), 0) << lines;
}

TEST_F(Steady, MinifiedFunctionsOfOneLineStayApart) {
  record_script("min.js", kSpin + std::string(300, ';') + "(()=>(()=>spin())())()");
  EXPECT_THAT(stacks(), ElementsAre("(top level) min.js:2:321; (anonymous) (column 302) min.js:2:318; "
                                    "(anonymous) (column 307) min.js:2:311; spin min.js:1"));
}

TEST(OtherV8, IsNamedOnceAndHasItsNativeFrames) {
  const std::pair<Arguments, std::string> cases[] = {
      {{"-rdynamic"}, "The V8 in .*/other does not tell its version"},
      {{"-rdynamic", "-DMAJOR=99", "-DMINOR=1"},
       "V8 99.1 in .*/other is not that of a supported Node .18, 20, 22, 24, 25, 26."},
      {{"-rdynamic", "-DMAJOR=12", "-DMINOR=4"}, "V8 12.4 in .*/other does not describe its structures"}};
  for (const auto& [flags, message] : cases) {
    const Scratch scratch;
    const std::string program = scratch.compile("tests/v8/programs/other_v8.c", "other", flags);
    const Result result =
        run_hotline({"record", "--", "sh", "-c", R"("$0"; "$0")", program}, {.directory = scratch.path()});
    EXPECT_THAT(result.err, ContainsRegex(message + ".*, so only its native frames can be shown"));
    EXPECT_EQ(result.err.find("V8"), result.err.rfind("V8")) << result.err;
    EXPECT_GT(Stacks(scratch.path("profile.hotline")).count(";spin"), 0);
  }
}

}  // namespace
}  // namespace hotline::testing
