#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <set>
#include <sstream>

#include "base/files.h"
#include "php_support.h"
#include "runtimes/php/binary.h"
#include "support/stacks.h"

namespace hotline::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

class PhpMap : public EachPhp {};

TEST_P(PhpMap, IsSortedAndAgreesWithTheSymbolTable) {
  const std::string program = GetParam().program();
  const Scratch scratch;
  ASSERT_EQ(run({"strip", "-o", scratch.path("php"), program}).status, 0);
  const std::vector<CodeRange> ranges = read_map({"-e", scratch.path("php")});
  ASSERT_GT(ranges.size(), GetParam().version == kCallVmPhp.version ? 950U : 1900U);
  for (size_t i = 1; i < ranges.size(); ++i)
    ASSERT_LE(ranges[i - 1].start + ranges[i - 1].size, ranges[i].start);

  std::set<std::string> symbols;
  std::istringstream lines(run({"nm", "--print-size", "--defined-only", program}).out);
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with("_HANDLER") && line.find("_SPEC") != line.npos)
      symbols.insert(line.replace(34, 1, "t"));
  }
  if (symbols.empty()) return;  // Debian's is stripped.
  const php::Binary binary(*ElfFile::open(program));
  size_t functions = 0;
  for (const CodeRange& range : ranges) {
    if (binary.handlers.in_interpreter(range.start)) continue;
    ++functions;
    const std::string expected =
        fmt::format("{:016x} {:016x} t {}_HANDLER", range.start, range.size, range.name);
    EXPECT_TRUE(symbols.contains(expected)) << expected;
  }
  EXPECT_GE(functions, 950U);
}

INSTANTIATE_TEST_SUITE_P(Php, PhpMap, ::testing::ValuesIn(php_versions()), php_test_name);
INSTANTIATE_TEST_SUITE_P(CallVm, PhpMap, ::testing::Values(kCallVmPhp), php_test_name);

TEST(PhpProcess, MapAndSymbolizeGiveRunTimeAddresses) {
  const PhpScratch scratch;
  const std::string program = Php{"8.2"}.program();
  Child php({program, "-n", "-r", "echo 'ready'; sleep(100);"});
  php.wait_for("ready");
  const std::vector<CodeRange> in_file = read_map({"-e", program});
  const std::vector<CodeRange> running = read_map({"-p", php.pid_text()});
  ASSERT_EQ(running.size(), in_file.size());
  const uint64_t load_address = std::stoull(*read_file("/proc/" + php.pid_text() + "/maps"), nullptr, 16);
  for (size_t i = 0; i < running.size(); ++i) ASSERT_EQ(running[i].start, in_file[i].start + load_address);
  const CodeRange& function = running[running.size() / 3];
  EXPECT_THAT(run_hotline({"symbolize", "-p", php.pid_text(), fmt::format("{:#x}", function.start + 1)}).out,
              StartsWith(function.name + "_HANDLER\n"));
}

// Debian's PHP, changed to claim that it is something else.
struct Disguise {
  std::string name;
  std::function<void(std::string& bytes, const ElfFile& elf)> change;
  std::string message;
};

void replace_text(std::string& bytes, const std::string& from, const std::string& to) {
  ASSERT_GT(absl::StrReplaceAll({{from, to}}, &bytes), 0);
}

const Disguise kDisguises[] = {
    {"later_version", [](auto& bytes, auto&) { replace_text(bytes, "By: PHP/8.2.", "By: PHP/9.0."); },
     "is not among the supported versions, 7.4 to 8.5"},
    {"other_api", [](auto& bytes, auto&) { replace_text(bytes, "API20220829,NTS", "API20220101,NTS"); },
     "lacks that version's module API, 20220829"},
    {"switch_vm",
     [](std::string& bytes, const ElfFile& elf) {
       const size_t start =
           elf.bytes_at(elf.find_export("zend_vm_kind")->address).data() - elf.file().bytes().data();
       bytes[bytes.find("\xb8\x04", start) + 1] = 2;
     },
     "has the switch VM"},
    {"other_layout",
     [](auto& bytes, auto&) {
       replace_text(bytes, "By: PHP/8.2.", "By: PHP/8.5.");
       replace_text(bytes, "API20220829,NTS", "API20250925,NTS");
     },
     "is not laid out as that version's headers say"},
};

class PhpRefusal : public ::testing::TestWithParam<size_t> {};

TEST_P(PhpRefusal, SaysWhyAndStillRecordsNativeFrames) {
  const Disguise& disguise = kDisguises[GetParam()];
  const PhpScratch scratch;
  const std::string original = Php{"8.2"}.program();
  std::string bytes = *read_file(original);
  disguise.change(bytes, *ElfFile::open(original));
  const std::string program = scratch.write("php", bytes);
  std::filesystem::permissions(program, std::filesystem::perms::all);

  const Result result =
      run_hotline({"record", "-o", scratch.profile(), "--", program, "-n", "hot_line.php", "0.2"},
                  {.directory = scratch.path()});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr(disguise.message));
  const Stacks stacks(scratch.profile());
  EXPECT_GT(stacks.share("^_start;.*;execute_ex"), 50) << stacks;
  EXPECT_EQ(stacks.count("arithmetic"), 0) << stacks;
  EXPECT_EQ(run_hotline({"map", "-e", program}).status, 1);
}

INSTANTIATE_TEST_SUITE_P(Php, PhpRefusal, ::testing::Range(size_t{0}, std::size(kDisguises)),
                         [](const auto& info) { return kDisguises[info.param].name; });

}  // namespace
}  // namespace hotline::testing
