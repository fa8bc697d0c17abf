#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <bit>

#include "runtimes/php/opcodes/opcodes.h"

namespace hotline::php {
namespace {

using namespace std::string_view_literals;

TEST(PhpNames, FunctionsAreNamedAsProgrammersWriteThem) {
  EXPECT_EQ(function_name("App\\Kernel", "handle", "/srv/Kernel.php"), "App\\Kernel::handle");
  EXPECT_EQ(function_name("", "App\\helper", "/srv/a.php"), "App\\helper");
  EXPECT_EQ(function_name("", "", "/srv/index.php"), "index.php");
  EXPECT_EQ(function_name("App\\Kernel", "App\\{closure}", "/srv/a.php"), "App\\Kernel::{closure}");
  EXPECT_EQ(function_name("App\\Kernel", "{closure:App\\Kernel::boot():7}", ""),
            "{closure:App\\Kernel::boot():7}");
  EXPECT_EQ(function_name("class@anonymous\0/srv/a.php:3$0"sv, "run", ""), "class@anonymous::run");
}

TEST(PhpNames, EveryOpcodeHasAName) {
  for (uint8_t opcode = 0; opcode <= 210; ++opcode)
    EXPECT_TRUE(opcode_name(opcode).starts_with("ZEND_")) << +opcode;
  EXPECT_EQ(opcode_name(137), "ZEND_OP_DATA");  // It has no handler of its own.
  EXPECT_EQ(opcode_name(255), "");
}

RC_GTEST_PROP(PhpNames, AnyOplineHasShortOperands,
              (const std::array<uint8_t, 32>& bytes, uint32_t index, uint8_t fill)) {
  const OperandContext context{[&](uint64_t, std::span<uint8_t> out) {
                                 std::fill(out.begin(), out.end(), fill % 8);
                                 return true;
                               },
                               [](uint64_t) { return "name"; }};
  RC_ASSERT(operands_text(context, std::bit_cast<Opline>(bytes), index).size() < 128U);
}

}  // namespace
}  // namespace hotline::php
