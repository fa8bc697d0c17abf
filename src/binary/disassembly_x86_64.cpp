#include "binary/disassembly.h"

#include "binary/instruction_x86_64.h"

namespace hotline {

std::vector<ListedInstruction> disassemble_x86_64(Bytes code, ElfAddress start) {
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                             ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
    ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
  }

  std::vector<ListedInstruction> instructions;
  ZydisDecodedInstruction decoded;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  for (ElfAddress address = start;
       ZYAN_SUCCESS(ZydisDecoderDecodeFull(x86_64_decoder(), code.data(), code.size(), &decoded, operands));
       address = address + decoded.length, code = code.subspan(decoded.length)) {
    char text[256] = "";
    ZydisFormatterFormatInstruction(&formatter, &decoded, operands, decoded.operand_count_visible, text,
                                    sizeof text, raw(address), nullptr);
    ListedInstruction& instruction =
        instructions.emplace_back(ListedInstruction{address, decoded.length, text});
    if (decoded.mnemonic == ZYDIS_MNEMONIC_CALL && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      instruction.callee = address + decoded.length + operands[0].imm.value.u;
    }
  }
  return instructions;
}

}  // namespace hotline
