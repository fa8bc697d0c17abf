// Go programs as files: names against DWARF's, and those that cannot be read.

#include <gmock/gmock.h>
#include <re2/re2.h>

#include <filesystem>
#include <sstream>

#include "base/files.h"
#include "base/text.h"
#include "binary/dwarf/debug_info.h"
#include "binary/symbolizer.h"
#include "support/go.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;

std::string places_in(const SiteFrames& frames) {
  std::string text;
  for (const SiteFrame& frame : frames) {
    text += fmt::format("{} {}:{}\n", frame.function ? frame.function->name : "",
                        base_name(frame.function ? frame.source_file() : frame.file), frame.line);
  }
  return text;
}

using GoNames = ::testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, GoNames, ::testing::Values("1.18", "1.26"),
                         [](const auto& info) { return "go_1_" + info.param.substr(2); });

TEST_P(GoNames, AStrippedCopyHasTheFramesThatDwarfGives) {
  if (go_command(GetParam()).empty()) GTEST_SKIP() << "that Go is not installed; see ./dev runtimes";
  const Scratch scratch;
  const auto full =
      ElfFile::open(build_go(GetParam(), "tests/go/programs/switches.go", scratch.path("full")));
  ASSERT_EQ(run({"strip", full->path(), "-o", scratch.path("stripped")}).status, 0);
  Symbolizer stripped(ElfFile::open(scratch.path("stripped")));

  std::vector<ElfAddress> addresses;
  const ElfSection& text = *full->section(".text");
  for (uint64_t offset = 0; offset < text.size; offset += 97) addresses.push_back(text.address + offset);
  DebugFiles none(FileOpener(), false);
  const std::vector<SiteFrames> expected =
      dwarf::DebugInfo(*full, full, none, [](ElfAddress) { return std::string(); }).lookup(addresses);
  const std::vector<SiteFrames> found = stripped.lookup(addresses);
  int compared = 0;
  int inlined = 0;
  std::vector<std::string> differences;
  for (size_t i = 0; i < addresses.size(); ++i) {
    if (expected[i].empty() || !expected[i].back().function) continue;
    ++compared;
    inlined += expected[i].size() > 1;
    if (places_in(found[i]) != places_in(expected[i]))
      differences.push_back(places_in(found[i]) + "but in DWARF\n" + places_in(expected[i]));
  }
  EXPECT_GT(compared, 3000);
  EXPECT_GT(inlined, 300);
  // Go's DWARF itself is wrong here and there.
  EXPECT_LT(differences.size(), compared / 100) << ::testing::PrintToString(differences);
}

// Debian's Go has its library ready.
class GoFiles : public ::testing::Test {
 protected:
  void SetUp() override {
    if (go_command("1.19").empty()) GTEST_SKIP() << "needs Go";
    bytes = read_file(build_go("1.19", "tests/go/programs/known.go", scratch.path("built"))).value();
  }

  Result record() const {
    const std::string program = scratch.write("changed", bytes);
    std::filesystem::permissions(program, std::filesystem::perms(0755));
    return run_hotline({"record", "--", program, "0.1"}, {.directory = scratch.path()});
  }

  static int messages_about_go(const std::string& text) {
    int count = 0;
    for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, "hotline: the Go program");) ++count;
    return count;
  }

  Scratch scratch;
  std::string bytes;
};

TEST_F(GoFiles, ALaterVersionIsNamedOnceAndReadAsItDescribesItself) {
  bytes.replace(bytes.find("go1.19", bytes.find("\xff Go buildinf:")), 6, "go1.99");
  const Result result = record();
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(messages_about_go(result.err), 1) << result.err;
  EXPECT_THAT(result.err, ::testing::ContainsRegex(R"(\(go1\.99.*\) is not of a tested version)"));
  EXPECT_GT(Stacks(scratch.path("profile.hotline")).count(R"(^runtime\.goexit;.*main\.work;)"), 0);
}

TEST_F(GoFiles, UnknownTablesAreNamedOnceAndNativeFramesRecorded) {
  RE2::GlobalReplace(&bytes, RE2(R"(\*runtime\.moduledata)", RE2::Latin1), "*runtime.MODULEDATA");
  const Result result = record();
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(messages_about_go(result.err), 1) << result.err;
  EXPECT_THAT(result.err, ::testing::ContainsRegex(R"(\(go1\.19.*\) cannot be read: it does not describe)"));
  EXPECT_GT(Stacks(scratch.path("profile.hotline")).count(R"(;main\.work;main\.phase)"), 0);
}

TEST_F(GoFiles, SymbolizeSaysWhenTheTablesAreDamaged) {
  const auto elf = ElfFile::open(scratch.path("built"));
  const Bytes table = elf->section(".gopclntab")->bytes;
  const std::string address = fmt::format("{:#x}", raw(elf->find_symbol("main.sumMix").value().address));
  const auto symbolize = [&] {
    return run_hotline({"symbolize", "-e", scratch.write("changed", bytes), address});
  };
  EXPECT_THAT(symbolize().out, ::testing::StartsWith("main.sumMix\n"));
  // The last records are those of package main.
  bytes.replace(table.data() - elf->file().bytes().data() + table.size() - 20'000, 20'000, 20'000, '\xff');
  const Result result = symbolize();
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("is damaged (a function is not where its index says)"));
  EXPECT_THAT(result.out, ::testing::StartsWith("main.sumMix\n"));
}

}  // namespace
}  // namespace hotline::testing
