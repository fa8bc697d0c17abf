#include "runtimes/php/x86_64.h"

#include <Zydis/Zydis.h>

namespace hotline::php {
namespace {

struct Decoded {
  ZydisDecodedInstruction instruction;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

std::optional<Decoded> decode(Bytes code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  Decoded decoded;
  const ZyanStatus status =
      ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &decoded.instruction, decoded.operands);
  return ZYAN_SUCCESS(status) ? std::optional(decoded) : std::nullopt;
}

}  // namespace

std::optional<uint64_t> returned_constant(Bytes code) {
  while (const auto decoded = decode(code)) {
    const auto& [instruction, operands] = *decoded;
    if (instruction.mnemonic == ZYDIS_MNEMONIC_MOV && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
        operands[0].reg.value == ZYDIS_REGISTER_EAX && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      return operands[1].imm.value.u;
    }
    code = code.subspan(instruction.length);
  }
  return std::nullopt;
}

bool ends_with_indirect_call(Bytes code) {
  for (size_t length = 2; length <= code.size(); ++length) {
    const auto decoded = decode(code.last(length));
    if (decoded && decoded->instruction.length == length &&
        decoded->instruction.mnemonic == ZYDIS_MNEMONIC_CALL &&
        decoded->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      return true;
    }
  }
  return false;
}

}  // namespace hotline::php
