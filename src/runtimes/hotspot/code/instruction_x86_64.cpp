#include "runtimes/hotspot/code/instruction_x86_64.h"

#include "binary/instruction_x86_64.h"

namespace hotline::hotspot {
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
  return {.kind = written == 0 ? Kind::none : Kind::forget, .number = written};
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

}  // namespace

MachineInstruction decode_instruction(Bytes code) {
  Decoded decoded;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(x86_64_decoder(), code.data(), code.size(), &decoded.instruction,
                                           decoded.operands)) ||
      stops(decoded.instruction.mnemonic)) {
    return {};
  }
  const ZydisDecodedOperand& target = decoded.operands[0];
  const bool is_direct = target.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  MachineInstruction result{.length = decoded.instruction.length,
                            .flow = Flow::next,
                            .distance = is_direct ? static_cast<int32_t>(target.imm.value.s) : 0};
  switch (decoded.instruction.meta.category) {
    case ZYDIS_CATEGORY_RET:
      result.flow = Flow::returns;
      break;
    case ZYDIS_CATEGORY_COND_BR:
      result.flow = Flow::branch;
      break;
    case ZYDIS_CATEGORY_UNCOND_BR:
      result.flow = is_direct ? Flow::jump : whole_register(target) ? Flow::register_jump : Flow::memory_jump;
      result.jump_register = whole_register(target).value_or(Effect::kUnknown);
      break;
    case ZYDIS_CATEGORY_CALL:
      // A call of the next instruction is a way to push its address.
      if (is_direct && result.distance == 0) {
        result.effect = {.kind = Kind::push, .from = Effect::kUnknown};
      } else {
        result.flow = Flow::call;
        result.effect = {.kind = Kind::forget, .number = 0xffff & ~(kCalleeSaved | set_of(Register::rsp))};
      }
      break;
    default:
      const std::optional<Effect> followed = followed_effect(decoded);
      result.effect = followed ? *followed : forget_written(decoded);
  }
  return result;
}

}  // namespace hotline::hotspot
