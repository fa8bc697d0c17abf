#include "runtimes/php/x86_64.h"

#include "binary/instruction_x86_64.h"
#include "unwind/code/instruction.h"

namespace hotline::php {

std::optional<uint64_t> returned_constant(Bytes code) {
  for (DecodedInstruction each(code, 0); each.is_valid(); each = {code, each.end()}) {
    if (each.mnemonic() == ZYDIS_MNEMONIC_MOV && each.is_register(0, ZYDIS_REGISTER_EAX))
      return each.immediate(1);
  }
  return std::nullopt;
}

bool ends_with_indirect_call(Bytes code) {
  const std::optional<MachineInstruction> call = call_at_end(code);
  return call && !call->distance;
}

Address target_of_last_call(Bytes code, Address start) {
  for (size_t offset = 0; offset < code.size(); ++offset) {
    const DecodedInstruction first(code, offset);
    const bool loads_rax = first.mnemonic() == ZYDIS_MNEMONIC_MOV && first.is_register(0, ZYDIS_REGISTER_RAX);
    const DecodedInstruction call(code, loads_rax ? first.end() : offset);
    if (call.mnemonic() != ZYDIS_MNEMONIC_CALL || call.end() != code.size()) continue;
    if (const auto target = call.target()) return start + *target;
    if (loads_rax && call.is_register(0, ZYDIS_REGISTER_RAX)) return first.immediate(1).value_or(0);
  }
  return 0;
}

}  // namespace hotline::php
