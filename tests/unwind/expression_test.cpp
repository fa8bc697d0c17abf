#include <dwarf.h>
#include <gtest/gtest.h>

#include "unwind/dwarf_expression.h"

namespace hotline::testing {
namespace {

// The rule that bfd writes for its PLT: an entry has pushed a word once it is 11 bytes in.
TEST(DwarfExpression, PltEntry) {
  const DwarfExpression cfa{{DW_OP_breg7, 8}, {DW_OP_breg16}, {DW_OP_lit15}, {DW_OP_and}, {DW_OP_lit11},
                            {DW_OP_ge},       {DW_OP_lit3},   {DW_OP_shl},   {DW_OP_plus}};
  Registers registers;
  registers.set(Register::rsp, 0x7000);
  registers.set(Register::rip, 0x1036);
  EXPECT_EQ(evaluate(cfa, registers, SnapshotMemory({}), std::nullopt), 0x7008);
  registers.set(Register::rip, 0x103b);
  EXPECT_EQ(evaluate(cfa, registers, SnapshotMemory({}), std::nullopt), 0x7010);
}

TEST(DwarfExpression, GivesNothingRatherThanGuess) {
  const SnapshotMemory nothing({});
  for (const DwarfExpression& expression :
       std::vector<DwarfExpression>{{{DW_OP_breg6}},
                                    {{DW_OP_lit8}, {DW_OP_deref}},
                                    {{DW_OP_call_frame_cfa}},
                                    {{DW_OP_lit1}, {DW_OP_plus}},
                                    {{DW_OP_lit1}, {DW_OP_lit1}, {DW_OP_bra}}}) {
    EXPECT_EQ(evaluate(expression, {}, nothing, std::nullopt), std::nullopt);
  }
}

}  // namespace
}  // namespace hotline::testing
