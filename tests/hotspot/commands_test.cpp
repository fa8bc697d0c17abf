#include <fmt/core.h>
#include <re2/re2.h>

#include <filesystem>
#include <sstream>

#include "base/files.h"
#include "binary/elf_file.h"
#include "hotspot/jdk_test.h"
#include "support/paths.h"
#include "support/racing.h"

namespace hotline::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

const Arguments kRightLines{"-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"};

double inlined_share(const Stacks& all) {
  return all.matching(R"(Splits\.methods)").share(R"(Splits\.step)");
}

TEST_P(EachJdk, AGrandchildWithNoEnvironmentGetsRightLines) {
  const RacesAProcess racing;
  Arguments command = java("Splits", {"methods=200"});
  command.insert(command.begin(), {"sh", "-c", "sleep 0.3; env -i \"$@\"; true", "sh"});
  EXPECT_THAT(record(command).err, Not(HasSubstr("DebugNonSafepoints")));
  EXPECT_GT(inlined_share(stacks()), 80);
}

TEST_F(JdkTest, LeavesTheEnvironmentAndStandardErrorAsTheyWere) {
  const Arguments command{"sh", "-c", "env; \"$0\" -version 2>&1", tool("java")};
  const Result plain = run(command, {.directory = scratch_.path(), .ordinary_user = true});
  EXPECT_THAT(record(command).out, ::testing::StartsWith(plain.out));
}

TEST_F(JdkTest, GetsRightLinesOnEachBackEndAndAfterADelay) {
  const RacesAProcess racing;
  const Arguments command = java("Splits", {"methods=600"});
  for (const Arguments& options :
       {Arguments{"--capture", "ptrace"}, {"--delay", "0.4"}, {"--capture", "bpf"}}) {
    const bool needs_root = options.back() == "bpf";
    if (needs_root && !is_root()) continue;
    const Result result = record(command, options, {.ordinary_user = !needs_root});
    EXPECT_THAT(result.err, Not(HasSubstr("DebugNonSafepoints"))) << options.back();
    EXPECT_GT(inlined_share(stacks()), 80) << options.back();
  }
}

TEST_P(EachJdk, LeavesTheFlagOffIfTheUserSaysSo) {
  const Result result =
      record(java("Splits", {"methods=200"}, {"-XX:+UnlockDiagnosticVMOptions", "-XX:-DebugNonSafepoints"}));
  EXPECT_THAT(result.err, HasSubstr("runs without DebugNonSafepoints"));
  EXPECT_LT(inlined_share(stacks()), 20);
}

TEST_F(JdkTest, SaysWhenTheFlagCameTooLate) {
  Arguments command{"record", "-o", recording(), "--", "sh", "-c", "kill -STOP $PPID; exec \"$@\"", "sh"};
  for (const std::string& each : java("Splits", {"methods=100", "methods=700"})) command.push_back(each);
  Child recorder(hotline_command(command));
  recorder.wait_for("running methods\nrunning");
  recorder.signal(SIGCONT);
  EXPECT_THAT(recorder.finish().err, HasSubstr("before DebugNonSafepoints was set"));
}

TEST_F(JdkTest, KeepsTheMainClassButNoArgument) {
  record(java("Splits", {"secret=100"}));
  const std::string dump = run_hotline({"dump", recording()}).out;
  EXPECT_THAT(dump, ContainsRegex("process.*Splits"));
  EXPECT_THAT(dump, Not(HasSubstr("secret")));
}

TEST_P(EachJdk, SaysWhenInlinedCodeIsChargedToItsCaller) {
  Child jvm(java("Splits", {"methods=100", "methods=60000"}), {.ordinary_user = true});
  jvm.wait_for("running methods\nrunning");
  const Result result = record({}, {"-p", jvm.pid_text(), "-d", "0.5"});
  for (const Result& said : {result, run_hotline({"report", recording()})}) {
    EXPECT_THAT(said.out + said.err, ContainsRegex("charged[ \n]+to[ \n]+its[ \n]+caller"));
    EXPECT_THAT(said.out + said.err, HasSubstr("-XX:+DebugNonSafepoints"));
  }
  EXPECT_GT(stacks().matching("Splits").share(R"(Splits\.main;.*;Splits\.methods($|;[^S]))"), 80) << stacks();
}

TEST_P(EachJdk, MapsAndSymbolizesARunningJvm) {
  Child jvm(java("Splits", {"methods=200", "lines=60000"}, kRightLines));
  jvm.wait_for("running lines");
  const Result map = run_hotline({"map", "-p", jvm.pid_text()});
  EXPECT_THAT(map.out, HasSubstr(" Interpreter: iadd\n"));
  EXPECT_THAT(map.out, HasSubstr(" call_stub\n"));

  std::string addresses;
  std::istringstream lines(map.out);
  for (std::string line; std::getline(lines, line);) {
    uint64_t start = 0, size = 0;
    if (!RE2::FullMatch(line, R"((\w+) (\w+) Splits\.methods)", RE2::Hex(&start), RE2::Hex(&size))) continue;
    for (uint64_t offset = 0; offset < size; ++offset) addresses += fmt::format("{:#x}\n", start + offset);
  }
  const Result named = run_hotline({"symbolize", "-p", jvm.pid_text()}, {.input = addresses});
  EXPECT_EQ(named.status, 0) << named.err;
  EXPECT_THAT(named.out, Not(HasSubstr("\n\n??")));
  const auto line = [](const char* marker) { return line_of("tests/hotspot/programs/Splits.java", marker); };
  EXPECT_TRUE(RE2::PartialMatch(
      named.out, fmt::format(R"(\nSplits\.step\nSplits\.java:{}\b.*\nSplits\.one\nSplits\.java:{}\b.*\n)"
                             R"(Splits\.methods\nSplits\.java:{}\b.*\n\n)",
                             line("return (x ^"), line("return step(x)"), line("x = one(x)"))));
}

// A copy of a JDK whose libjvm.so has been edited. Gives its `java`.
std::string edited_java(const Scratch& scratch, int release, const std::function<void(std::string&)>& edit) {
  namespace fs = std::filesystem;
  const std::string home = scratch.path("jdk");
  EXPECT_EQ(run({"cp", "-rs", jdk_home(release), home}).status, 0);
  // The launcher and the JVM find each other by their real paths.
  for (const std::string file : {"/bin/java", "/lib/libjli.so", "/lib/server/libjvm.so"}) {
    std::string bytes = read_file(home + file).value();
    if (file.ends_with("libjvm.so")) edit(bytes);
    fs::remove(home + file);
    fs::permissions(scratch.write("jdk" + file, bytes), fs::perms::all);
  }
  return home + "/bin/java";
}

void misspell(std::string& bytes, const std::string& name) {
  for (size_t at = 0; (at = bytes.find(name + '\0', at)) != std::string::npos;) bytes[at + 1] = 'X';
}

// JDK 25, made to say that it is 27, and to lack what that lacks.
TEST_F(NewestJdk, ANewerReleaseIsReadByItsTablesAndSaidToBeUntested) {
  const auto elf = ElfFile::open(jdk_home(25) + "/lib/server/libjvm.so");
  const ElfAddress version = elf->find_symbol("_ZN19Abstract_VM_Version17_vm_major_versionE").value().address;
  Arguments command = java("Splits", {"methods=200"});
  command.front() = edited_java(scratch_, 25, [&](std::string& bytes) {
    bytes[elf->bytes_at(version).data() - elf->file().bytes().data()] = 27;
    misspell(bytes, "_deopt_mh_handler_offset");
    misspell(bytes, "UseCompressedClassPointers");
  });
  EXPECT_THAT(record(command).err, HasSubstr("JDK 27 is newer"));
  EXPECT_GT(inlined_share(stacks()), 80) << stacks();
  EXPECT_THAT(thread_names(), ::testing::Contains("main"));
}

TEST_F(JdkTest, NamesAMissingFieldOnceAndKeepsNativeFrames) {
  Arguments command = java("Splits", {"lines=200"});
  command.front() =
      edited_java(scratch_, release(), [](std::string& bytes) { misspell(bytes, "_orig_pc_offset"); });
  const Result result = record(command);
  EXPECT_THAT(result.err, HasSubstr("its structure tables lack nmethod::_orig_pc_offset"));
  EXPECT_THAT(profile().notes, ::testing::Contains(HasSubstr("no Java frames")).Times(1));
  EXPECT_GT(stacks().count("CompileBroker::"), 0) << stacks();
  EXPECT_EQ(stacks().count("Splits"), 0);
}

TEST_F(JdkTest, NamesAJvmThatIsNotHotSpot) {
  const std::string library =
      scratch_.compile("tests/hotspot/programs/other_jvm.c", "libjvm.so", {"-shared", "-fPIC"});
  const Result result = record({"env", "LD_PRELOAD=" + library, "true"});
  EXPECT_THAT(result.err, HasSubstr("it is not HotSpot"));
  EXPECT_GT(stacks().count("run_other_jvm"), 50) << stacks();
}

}  // namespace
}  // namespace hotline::testing
