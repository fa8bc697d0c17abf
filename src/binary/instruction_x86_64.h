#pragma once

#include <Zydis/Zydis.h>

#include <optional>

#include "base/address.h"
#include "base/bytes.h"

namespace hotline {

const ZydisDecoder* x86_64_decoder();

// One machine instruction. Operands are decoded only when asked for, which few are.
class DecodedInstruction {
 public:
  // Decodes the instruction at `offset`; it is invalid if there is none.
  DecodedInstruction(Bytes code, size_t offset);

  bool is_valid() const { return info_.mnemonic != ZYDIS_MNEMONIC_INVALID; }
  ZydisMnemonic mnemonic() const { return info_.mnemonic; }
  size_t end() const { return offset_ + info_.length; }
  // The offset that a direct jump or call leads to, which may lie outside the code.
  std::optional<int64_t> target() const;

  // Operand 0 is the destination.
  bool is_register(int operand, ZydisRegister name) const;
  std::optional<int64_t> immediate(int operand) const;
  // For an operand [base + displacement].
  std::optional<int64_t> displacement(int operand, ZydisRegister base) const;
  // For an operand [base + index * scale]; else ZYDIS_REGISTER_NONE.
  ZydisRegister index_register(int operand) const;

 private:
  const ZydisDecodedOperand& operand_at(int operand) const;

  size_t offset_;
  ZydisDecoderContext context_;
  ZydisDecodedInstruction info_;
  mutable bool has_operands_ = false;
  mutable ZydisDecodedOperand operands_[2];
};

}  // namespace hotline
