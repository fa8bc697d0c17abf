#include "binary/instruction_x86_64.h"

#include "unwind/code/instruction.h"

namespace hotline {
namespace {

using Flow = MachineInstruction::Flow;
using Kind = Effect::Kind;

struct Decoded {
  ZydisDecodedInstruction instruction;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

std::optional<Register> general_register(ZydisRegister name) {
  using enum Register;
  constexpr Register kInEncodingOrder[] = {rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi,
                                           r8,  r9,  r10, r11, r12, r13, r14, r15};
  if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15) return std::nullopt;
  return kInEncodingOrder[name - ZYDIS_REGISTER_RAX];
}

std::optional<Register> whole_register(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? general_register(operand.reg.value) : std::nullopt;
}

// Of an operand of the form [register + displacement].
std::optional<Register> base_register(const ZydisDecodedOperand& operand) {
  if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.index != ZYDIS_REGISTER_NONE)
    return std::nullopt;
  return general_register(operand.mem.base);
}

Effect forget_written(const Decoded& decoded) {
  RegisterSet written = 0;
  for (const ZydisDecodedOperand& operand : std::span(decoded.operands, decoded.instruction.operand_count)) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER ||
        (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) {
      continue;
    }
    const ZydisRegister whole =
        ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value);
    if (const auto name = general_register(whole)) written |= set_of(*name);
  }
  return {.kind = written == 0 ? Kind::none : Kind::forget, .number = static_cast<int32_t>(written)};
}

std::optional<Effect> move_effect(const ZydisDecodedOperand& first, const ZydisDecodedOperand& second) {
  const auto to = whole_register(first);
  const auto from = whole_register(second);
  if (to && from) return Effect{Kind::add, *to, *from};
  if (const auto base = base_register(second); to && base) {
    return Effect{Kind::load, *to, *base, static_cast<int32_t>(second.mem.disp.value)};
  }
  if (base_register(first) == Register::rsp && first.size == 64) {
    return Effect{
        Kind::store, {}, from.value_or(Effect::kUnknown), static_cast<int32_t>(first.mem.disp.value)};
  }
  return std::nullopt;
}

std::optional<Effect> followed_effect(const Decoded& decoded) {
  const ZydisDecodedOperand& first = decoded.operands[0];
  const ZydisDecodedOperand& second = decoded.operands[1];
  const auto to = whole_register(first);
  const auto with_constant = [&](Kind kind, int64_t sign) -> std::optional<Effect> {
    if (!to || second.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return std::nullopt;
    return Effect{kind, *to, *to, static_cast<int32_t>(sign * second.imm.value.s)};
  };
  switch (decoded.instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
      return move_effect(first, second);
    case ZYDIS_MNEMONIC_LEA:
      if (!to || !base_register(second)) return std::nullopt;
      return Effect{Kind::add, *to, *base_register(second), static_cast<int32_t>(second.mem.disp.value)};
    case ZYDIS_MNEMONIC_ADD:
      return with_constant(Kind::add, 1);
    case ZYDIS_MNEMONIC_SUB:
      return with_constant(Kind::add, -1);
    case ZYDIS_MNEMONIC_AND:
      return with_constant(Kind::mask, 1);
    case ZYDIS_MNEMONIC_PUSH:
      return Effect{Kind::push, {}, to.value_or(Effect::kUnknown)};
    case ZYDIS_MNEMONIC_PUSHFQ:
      return Effect{Kind::push, {}, Effect::kUnknown};
    case ZYDIS_MNEMONIC_POP:
      if (to) return Effect{Kind::pop, *to};
      [[fallthrough]];
    case ZYDIS_MNEMONIC_POPFQ:
      return Effect{Kind::add, Register::rsp, Register::rsp, sizeof(Address)};
    case ZYDIS_MNEMONIC_LEAVE:
      return Effect{Kind::leave};
    default:
      return std::nullopt;
  }
}

bool stops(ZydisMnemonic mnemonic) {
  return mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_INT3;
}

// The same three bits name rsp or rbp in a ModRM byte, in an opcode, and with a prefix r12 or r13.
bool may_touch_frame(const ZydisDecodedInstruction& instruction) {
  const auto is_ours = [](int bits) { return (bits & 6) == 4; };
  if (instruction.mnemonic == ZYDIS_MNEMONIC_LEAVE || instruction.mnemonic == ZYDIS_MNEMONIC_ENTER ||
      instruction.meta.category == ZYDIS_CATEGORY_PUSH || instruction.meta.category == ZYDIS_CATEGORY_POP) {
    return true;
  }
  if ((instruction.attributes & ZYDIS_ATTRIB_HAS_MODRM) == 0) return is_ours(instruction.opcode);
  const auto& fields = instruction.raw.modrm;
  return is_ours(fields.reg) || (fields.mod == 3 && is_ours(fields.rm));
}

// Of a direct target, or of an operand [rip + distance].
std::optional<int32_t> distance_in(const ZydisDecodedInstruction& instruction) {
  if ((instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE) == 0) return std::nullopt;
  return instruction.raw.imm[0].is_relative ? instruction.raw.imm[0].value.s : instruction.raw.disp.value;
}

}  // namespace

MachineInstruction decode_instruction(Bytes code, Followed followed) {
  Decoded decoded;
  ZydisDecoderContext context;
  const ZydisDecodedInstruction& instruction = decoded.instruction;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(x86_64_decoder(), &context, code.data(), code.size(),
                                                  &decoded.instruction))) {
    return {};
  }
  const auto decode_operands = [&] {
    decoded.operands[0] = decoded.operands[1] = {};
    ZydisDecoderDecodeOperands(x86_64_decoder(), &context, &instruction, decoded.operands,
                               instruction.operand_count);
  };
  const bool is_direct = instruction.raw.imm[0].is_relative != 0;
  MachineInstruction result{.length = instruction.length,
                            .flow = stops(instruction.mnemonic) ? Flow::stops : Flow::next,
                            .is_padding = instruction.mnemonic == ZYDIS_MNEMONIC_NOP};
  if (is_direct || instruction.mnemonic == ZYDIS_MNEMONIC_JMP || instruction.mnemonic == ZYDIS_MNEMONIC_LEA)
    result.distance = distance_in(instruction);

  if (instruction.meta.category == ZYDIS_CATEGORY_RET) {
    result.flow = Flow::returns;
  } else if (instruction.mnemonic == ZYDIS_MNEMONIC_CALL && result.distance == 0) {
    // A call of the next instruction is a way to push its address.
    result.effect = {.kind = Kind::push, .from = Effect::kUnknown};
  } else if (instruction.mnemonic == ZYDIS_MNEMONIC_CALL) {
    result.flow = Flow::call;
    result.effect = {.kind = Kind::forget, .number = (set_of(Register::rip) - 1) & ~kKeptByCalls};
  } else if (is_direct) {
    result.flow = instruction.mnemonic == ZYDIS_MNEMONIC_JMP ? Flow::jump : Flow::branch;
  } else if (instruction.mnemonic == ZYDIS_MNEMONIC_JMP) {
    decode_operands();
    const ZydisDecodedOperand& target = decoded.operands[0];
    result.flow = whole_register(target) ? Flow::register_jump : Flow::memory_jump;
    result.jump_register = general_register(whole_register(target) ? target.reg.value : target.mem.index)
                               .value_or(Effect::kUnknown);
  } else if (followed == Followed::all_registers || may_touch_frame(instruction)) {
    decode_operands();
    const std::optional<Effect> effect = followed_effect(decoded);
    result.effect = effect ? *effect : forget_written(decoded);
  }
  return result;
}

std::optional<MachineInstruction> call_at_end(Bytes code) {
  // The direct call first: its last bytes may look like another.
  for (const size_t length : {5, 2, 3, 4, 6, 7}) {
    if (length > code.size()) continue;
    const Bytes bytes = code.last(length);
    if (bytes[0] != 0xe8 && bytes[0] != 0xff) continue;  // Spares most decoding.
    const DecodedInstruction call(bytes, 0);
    if (call.mnemonic() == ZYDIS_MNEMONIC_CALL && call.end() == length) return decode_instruction(bytes);
  }
  return std::nullopt;
}

std::vector<Address> referenced_addresses(Bytes code, Address start) {
  std::vector<Address> addresses;
  for (size_t offset = 0; offset < code.size();) {
    ZydisDecodedInstruction each;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(x86_64_decoder(), nullptr, &code[offset],
                                                    code.size() - offset, &each))) {
      ++offset;
      continue;
    }
    offset += each.length;
    Address address = 0;
    if (each.mnemonic == ZYDIS_MNEMONIC_LEA ||
        (each.mnemonic == ZYDIS_MNEMONIC_CALL && each.opcode == 0xe8)) {
      if (const int32_t distance = distance_in(each).value_or(0)) address = start + offset + distance;
    } else if (each.mnemonic == ZYDIS_MNEMONIC_MOV && start > 1 << 20) {
      address = each.raw.imm[0].value.u;  // Only code at a fixed place has addresses as constants.
    }
    if (address != 0 && address - start < code.size()) addresses.push_back(address);
  }
  return addresses;
}

}  // namespace hotline
