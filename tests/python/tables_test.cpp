#include <rapidcheck.h>

#include <nlohmann/json.hpp>

#include "python_support.h"
#include "runtimes/python/line_table.h"
#include "runtimes/python/opcodes.h"

namespace hotline::testing {
namespace {

using python::LineTable;
using python::Opcodes;
using Octets = std::vector<uint8_t>;

using PythonTables = WithPython;
INSTANTIATE_TEST_SUITE_P(, PythonTables, ::testing::Values("3.10", "3.11", "3.12", "3.13", "3.14", "3.15"),
                         python_test_name);

TEST_P(PythonTables, GiveTheLinesAndInstructionsThatPythonDoes) {
  const int minor = std::stoi(GetParam().substr(2));
  const Opcodes opcodes(minor);
  const auto codes =
      nlohmann::json::parse(run({python(), source_path("tests/python/programs/tables.py")}).out);
  ASSERT_GT(codes.size(), 100);
  for (const auto& code : codes) {
    const uint32_t first_line = code["first_line"];
    SCOPED_TRACE(fmt::format("the function at line {}", first_line));
    const LineTable table(minor, code["table"].get<Octets>(), first_line);
    std::vector<uint32_t> expected = code["lines"];
    for (size_t unit = 0; unit < expected.size() && expected[unit] == 0; ++unit) expected[unit] = first_line;
    std::vector<uint32_t> lines;
    while (lines.size() < expected.size()) lines.push_back(table.line_at(lines.size()));
    ASSERT_EQ(lines, expected);

    const auto instructions = opcodes.decode(code["bytecode"].get<Octets>());
    const std::vector<std::string> names = code["names"];
    const std::vector<std::string> variables = code["variables"];
    ASSERT_EQ(instructions.size(), code["instructions"].size());
    for (size_t i = 0; i < instructions.size(); ++i) {
      const auto& theirs = code["instructions"][i];
      ASSERT_EQ(instructions[i].unit * 2, theirs[0].get<uint32_t>());
      ASSERT_EQ(opcodes[instructions[i].opcode].name, theirs[1].get<std::string>());
      if (theirs[2].is_null()) continue;
      ASSERT_EQ(opcodes.operand_text(instructions[i], names, variables), theirs[2].get<std::string>());
    }
  }
}

TEST(PythonLineTable, CutShortGivesTheSameLineOrNone) {
  EXPECT_TRUE(rc::check([](const Octets& bytes, uint8_t cut, bool is_old) {
    const int minor = is_old ? 10 : 11;
    const LineTable whole(minor, bytes, 1000);
    const LineTable part(minor, Bytes(bytes).first(cut % (bytes.size() + 1)), 1000);
    for (uint32_t unit = 0; unit < 400; ++unit)
      RC_ASSERT(part.line_at(unit) == 0U || part.line_at(unit) == whole.line_at(unit));
  }));
}

}  // namespace
}  // namespace hotline::testing
