#include "unwind/code/path.h"

#include <gtest/gtest.h>

#include "unwind/code/lookahead.h"

namespace hotline {
namespace {

// A sample at any instruction of a method leads to the same return address and the caller's rbp.
TEST(Path, LeadsOutOfAMethodFromEachInstruction) {
  struct Line {
    std::vector<uint8_t> bytes;
    uint64_t depth;  // From the return address down to rsp, before it.
  };
  const Line kMethod[] = {
      {{0x89, 0x84, 0x24, 0x00, 0xc0, 0xfe, 0xff}, 0},  // mov [rsp - 0x14000], eax
      {{0x55}, 0},                                      // push rbp
      {{0x48, 0x83, 0xec, 0x10}, 8},                    // sub rsp, 16
      {{0x31, 0xed}, 24},                               // xor ebp, ebp
      {{0x50}, 24},                                     // push rax
      {{0x58}, 32},                                     // pop rax
      {{0x75, 0xfa}, 24},                               // jnz to the xor
      {{0x48, 0x83, 0xc4, 0x10}, 24},                   // add rsp, 16
      {{0x5d}, 8},                                      // pop rbp
      {{0x49, 0x3b, 0x67, 0x28}, 0},                    // cmp rsp, [r15 + 0x28]
      {{0x0f, 0x87, 0x00, 0x10, 0x00, 0x00}, 0},        // ja to the safepoint handler
      {{0xc3}, 0},                                      // ret
  };
  constexpr Address kCode = 0x1000, kReturnSlot = 0x8020, kReturnAddress = 0x4242, kCallersRbp = 0x7777;
  std::vector<uint8_t> code;
  for (const Line& line : kMethod) code.insert(code.end(), line.bytes.begin(), line.bytes.end());
  const MemoryPiece code_piece{kCode, code};
  const uint64_t words[] = {0, 0, 0, kCallersRbp, kReturnAddress};
  const Bytes stack(reinterpret_cast<const uint8_t*>(words), sizeof words);

  PathFinder finder(kCode, kCode + code.size());
  Address pc = kCode;
  for (const Line& line : kMethod) {
    const MemoryPiece live{kReturnSlot - line.depth, stack.last(line.depth + 8)};
    const SnapshotMemory memory({&live, 1});
    Registers registers;
    registers.set(Register::rsp, live.start);
    registers.set(Register::rbp, line.depth == 0 ? kCallersRbp : 0);
    const Path path = finder.find(SnapshotMemory({&code_piece, 1}), pc, {.ends = {Path::End::returns}});
    const Lookahead end(registers, memory, path.effects);
    EXPECT_EQ(end.word(Register::rsp, 0), kReturnAddress) << pc - kCode;
    EXPECT_EQ(end.registers().get(Register::rbp), kCallersRbp) << pc - kCode;
    pc += line.bytes.size();
  }
}

}  // namespace
}  // namespace hotline
