#include "binary/frame_size_x86_64.h"

#include "binary/instruction_x86_64.h"
#include "binary/unwind_index.h"

namespace hotline {
namespace {

constexpr uint64_t kLongestMeasuredFunction = 64 << 10;

bool is_register(const ZydisDecodedOperand& operand, ZydisRegister name) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.reg.value == name;
}

}  // namespace

std::optional<uint64_t> fixed_frame_size(const ElfFile& elf, ElfAddress address) {
  const auto bounds = unwind_entry_bounds(elf, address);
  if (!bounds || bounds->size > kLongestMeasuredFunction) return std::nullopt;

  // mov rbp, rsp | push ... | sub rsp, N | the body, which may shrink the frame only in order to leave it.
  enum class Part { before_frame, prologue, body } part = Part::before_frame;
  uint64_t size = 0;
  for (Bytes code = slice(elf.bytes_at(bounds->address), 0, bounds->size); !code.empty();) {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]{};
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(x86_64_decoder(), code.data(), code.size(), &instruction, operands))) {
      return std::nullopt;
    }
    code = code.subspan(instruction.length);
    const ZydisMnemonic mnemonic = instruction.mnemonic;
    const bool sets_rsp = is_register(operands[0], ZYDIS_REGISTER_RSP) &&
                          (operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    const bool by_constant = sets_rsp && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                             (mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_ADD);
    const int64_t growth = !by_constant                     ? 0
                           : mnemonic == ZYDIS_MNEMONIC_SUB ? operands[1].imm.value.s
                                                            : -operands[1].imm.value.s;
    const bool resets_from_rbp = mnemonic == ZYDIS_MNEMONIC_LEA && operands[1].mem.base == ZYDIS_REGISTER_RBP;

    if (part == Part::before_frame) {
      const bool makes_frame = mnemonic == ZYDIS_MNEMONIC_MOV &&
                               is_register(operands[0], ZYDIS_REGISTER_RBP) &&
                               is_register(operands[1], ZYDIS_REGISTER_RSP);
      if (makes_frame) part = Part::prologue;
    } else if (mnemonic == ZYDIS_MNEMONIC_PUSH || growth > 0) {
      if (part == Part::body) return std::nullopt;
      size += growth > 0 ? growth : 8;
      if (growth > 0) part = Part::body;
    } else if (sets_rsp && !by_constant && !resets_from_rbp) {
      return std::nullopt;
    } else if (instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE) {
      part = Part::body;
    }
  }
  return part == Part::body ? std::optional(size) : std::nullopt;
}

}  // namespace hotline
