#include "binary/instruction_x86_64.h"

#include <algorithm>

namespace hotline {

const ZydisDecoder* x86_64_decoder() {
  static const ZydisDecoder decoder = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return made;
  }();
  return &decoder;
}

DecodedInstruction::DecodedInstruction(Bytes code, size_t offset) : offset_(offset) {
  if (offset >= code.size() ||
      !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(x86_64_decoder(), &context_, &code[offset],
                                                  code.size() - offset, &info_))) {
    info_ = {.mnemonic = ZYDIS_MNEMONIC_INVALID, .length = 1};
  }
}

std::optional<int64_t> DecodedInstruction::target() const {
  if (!info_.raw.imm[0].is_relative) return std::nullopt;
  return static_cast<int64_t>(end()) + info_.raw.imm[0].value.s;
}

const ZydisDecodedOperand& DecodedInstruction::operand_at(int operand) const {
  if (!has_operands_) {
    operands_[0].type = operands_[1].type = ZYDIS_OPERAND_TYPE_UNUSED;
    ZydisDecoderDecodeOperands(x86_64_decoder(), &context_, &info_, operands_,
                               std::min<uint8_t>(info_.operand_count_visible, std::size(operands_)));
    has_operands_ = true;
  }
  return operands_[operand];
}

bool DecodedInstruction::is_register(int operand, ZydisRegister name) const {
  const ZydisDecodedOperand& found = operand_at(operand);
  return found.type == ZYDIS_OPERAND_TYPE_REGISTER && found.reg.value == name;
}

std::optional<int64_t> DecodedInstruction::immediate(int operand) const {
  const ZydisDecodedOperand& found = operand_at(operand);
  return found.type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? std::optional(found.imm.value.s) : std::nullopt;
}

std::optional<int64_t> DecodedInstruction::displacement(int operand, ZydisRegister base) const {
  const ZydisDecodedOperand& found = operand_at(operand);
  const bool matches = found.type == ZYDIS_OPERAND_TYPE_MEMORY && found.mem.base == base &&
                       found.mem.index == ZYDIS_REGISTER_NONE;
  return matches ? std::optional(found.mem.disp.value) : std::nullopt;
}

ZydisRegister DecodedInstruction::index_register(int operand) const {
  const ZydisDecodedOperand& found = operand_at(operand);
  return found.type == ZYDIS_OPERAND_TYPE_MEMORY ? found.mem.index : ZYDIS_REGISTER_NONE;
}

}  // namespace hotline
