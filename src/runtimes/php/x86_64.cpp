#include "runtimes/php/x86_64.h"

#include <algorithm>

#include "binary/instruction_x86_64.h"
#include "unwind/code/instruction.h"

namespace hotline::php {
namespace {

Address target_of_last_call(Bytes code, Address start) {
  constexpr size_t kLongestFarCall = 13;
  for (size_t offset = code.size() - std::min(code.size(), kLongestFarCall); offset < code.size(); ++offset) {
    const DecodedInstruction first(code, offset);
    const bool loads_rax = first.mnemonic() == ZYDIS_MNEMONIC_MOV && first.is_register(0, ZYDIS_REGISTER_RAX);
    const DecodedInstruction call(code, loads_rax ? first.end() : offset);
    if (call.mnemonic() != ZYDIS_MNEMONIC_CALL || call.end() != code.size()) continue;
    if (const auto target = call.target()) return start + *target;
    if (loads_rax && call.is_register(0, ZYDIS_REGISTER_RAX)) return first.immediate(1).value_or(0);
  }
  return 0;
}

bool only_prepares_call(Bytes code, size_t offset) {
  constexpr ZydisMnemonic kMoves[] = {ZYDIS_MNEMONIC_MOV, ZYDIS_MNEMONIC_LEA, ZYDIS_MNEMONIC_XOR};
  DecodedInstruction each(code, offset);
  while (std::ranges::count(kMoves, each.mnemonic()) != 0 && !each.is_register(0, ZYDIS_REGISTER_R14))
    each = {code, each.end()};
  return each.mnemonic() == ZYDIS_MNEMONIC_CALL && each.end() == code.size();
}

bool saves_opline_for_last_call(Bytes code) {
  for (size_t offset = 0; offset < code.size(); ++offset) {
    // Only an instruction with REX.W and REX.B can store a word through r14.
    if ((code[offset] & 0xf9) != 0x49) continue;
    const DecodedInstruction store(code, offset);
    if (store.mnemonic() == ZYDIS_MNEMONIC_MOV && store.displacement(0, ZYDIS_REGISTER_R14) == 0 &&
        only_prepares_call(code, store.end())) {
      return true;
    }
  }
  return false;
}

}  // namespace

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

std::optional<uint64_t> first_variable_read(Bytes code, uint64_t start) {
  for (DecodedInstruction each(code, 0); each.is_valid(); each = {code, each.end()}) {
    const auto distance = each.displacement(1, ZYDIS_REGISTER_RIP);
    if (each.mnemonic() == ZYDIS_MNEMONIC_MOV && distance) return start + each.end() + *distance;
  }
  return std::nullopt;
}

JitCall JitCall::ending(Bytes code, Address start) {
  return {target_of_last_call(code, start), saves_opline_for_last_call(code)};
}

}  // namespace hotline::php
