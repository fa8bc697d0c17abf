#include "runtimes/beam/code/x86_64.h"

#include <algorithm>

#include "binary/instruction_x86_64.h"
#include "unwind/code/instruction.h"

namespace hotline::beam {
namespace {

constexpr size_t kDirectCallSize = 5;

// Calls `visit` with each instruction and the one before it.
template <typename Visit>
void for_each_instruction(Bytes code, Visit visit) {
  DecodedInstruction previous({}, 0);
  for (size_t offset = 0; offset < code.size(); offset = previous.end()) {
    const DecodedInstruction instruction(code, offset);
    visit(instruction, previous);
    previous = instruction;
  }
}

template <typename T>
void keep_first(T& field, std::optional<int64_t> value) {
  if (field == 0 && value) field = *value;
}

}  // namespace

bool is_on_c_stack(const Registers& registers) {
  constexpr uint64_t kMaxDistance = 256;
  const auto erlang_registers = registers.get(Register::rbx);
  return erlang_registers && *erlang_registers - registers.sp() <= kMaxDistance;
}

bool follows_call(Bytes code, size_t offset) { return call_at_end(slice(code, 0, offset)).has_value(); }

std::optional<int64_t> called_offset(Bytes code, size_t offset) {
  const DecodedInstruction call(code, offset - kDirectCallSize);
  return call.mnemonic() == ZYDIS_MNEMONIC_CALL && call.end() == offset ? call.target() : std::nullopt;
}

std::vector<Address> called_addresses(Bytes code, Address start, const Memory& memory) {
  std::vector<Address> callees;
  for_each_instruction(code, [&](const DecodedInstruction& call, const DecodedInstruction&) {
    if (call.mnemonic() != ZYDIS_MNEMONIC_CALL) return;
    if (const auto target = call.target()) callees.push_back(start + *target);
    if (const auto slot = call.displacement(0, ZYDIS_REGISTER_RIP))
      callees.push_back(memory.read<Address>(start + call.end() + *slot).value_or(0));
  });
  return callees;
}

std::vector<int64_t> field_offsets(Bytes code) {
  std::vector<int64_t> offsets;
  for_each_instruction(code, [&](const DecodedInstruction& instruction, const DecodedInstruction&) {
    for (int base = ZYDIS_REGISTER_RAX; base <= ZYDIS_REGISTER_R15; ++base) {
      for (const int operand : {0, 1}) {
        const auto offset = instruction.displacement(operand, static_cast<ZydisRegister>(base));
        if (offset && base != ZYDIS_REGISTER_RSP) offsets.push_back(*offset);
      }
    }
  });
  return offsets;
}

Bytes up_to_first_call(Bytes code) {
  for (size_t offset = 0; offset < code.size();) {
    const DecodedInstruction instruction(code, offset);
    if (instruction.mnemonic() == ZYDIS_MNEMONIC_CALL) return code.first(offset);
    offset = instruction.end();
  }
  return {};
}

size_t first_exit(Bytes code, size_t start, size_t end) {
  for (DecodedInstruction each(code, start); each.is_valid() && each.end() < end; each = {code, each.end()}) {
    const bool jumps = each.mnemonic() == ZYDIS_MNEMONIC_JMP;
    const size_t target = jumps ? each.target().value_or(0) : 0;
    if (each.mnemonic() == ZYDIS_MNEMONIC_RET || (jumps && (target < start || target > end)))
      return each.end();
  }
  return end;
}

SavedStack find_saved_stack(Bytes code, size_t offset) {
  constexpr int kMaxInstructions = 4096;  // A call may be preceded by the building of long arguments.
  for (int i = 0; i < kMaxInstructions; ++i) {
    const DecodedInstruction instruction(code, offset);
    offset = instruction.end();
    switch (instruction.mnemonic()) {
      case ZYDIS_MNEMONIC_MOV:
        if (!instruction.is_register(0, ZYDIS_REGISTER_RSP)) break;
        return instruction.is_register(1, ZYDIS_REGISTER_RBP) ? SavedStack::in_register
                                                              : SavedStack::in_process;
      case ZYDIS_MNEMONIC_JMP:
        offset = instruction.target().value_or(-1);
        break;
      case ZYDIS_MNEMONIC_INVALID:
      case ZYDIS_MNEMONIC_RET:
      case ZYDIS_MNEMONIC_UD2:
        return SavedStack::unknown;
      default:
        break;
    }
  }
  return SavedStack::unknown;
}

std::optional<SchedulerLoopFacts> read_scheduler_loop(Bytes code, Address start) {
  SchedulerLoopFacts facts;
  std::optional<int64_t> constant_in_rdi;
  for_each_instruction(code, [&](const DecodedInstruction& move, const DecodedInstruction& previous) {
    if (move.mnemonic() != ZYDIS_MNEMONIC_MOV) return;
    const auto from_process = move.displacement(1, ZYDIS_REGISTER_R13);
    if (move.is_register(0, ZYDIS_REGISTER_RSP)) keep_first(facts.stack_top_offset, from_process);
    if (move.is_register(0, ZYDIS_REGISTER_EDI)) keep_first(facts.state_offset, from_process);
    if (move.is_register(1, ZYDIS_REGISTER_RDX)) {
      keep_first(facts.pc_offset, move.displacement(0, ZYDIS_REGISTER_R13));
    }
    if (move.is_register(0, ZYDIS_REGISTER_RDI) || move.is_register(0, ZYDIS_REGISTER_EDI)) {
      constant_in_rdi = move.immediate(1);
    }
    if (move.is_register(0, ZYDIS_REGISTER_R12D) && move.displacement(1, ZYDIS_REGISTER_RDI) == 0) {
      keep_first(facts.active_code_index, constant_in_rdi);
    }
    // The call whose result becomes the current process. One that is out of reach goes through a table.
    if (move.is_register(0, ZYDIS_REGISTER_R13) && previous.mnemonic() == ZYDIS_MNEMONIC_CALL) {
      if (const auto target = previous.target()) facts.erts_schedule = start + *target;
      if (const auto slot = previous.displacement(0, ZYDIS_REGISTER_RIP)) {
        facts.erts_schedule_slot = start + previous.end() + *slot;
      }
    }
  });
  const bool complete = facts.stack_top_offset != 0 && facts.pc_offset != 0 && facts.state_offset != 0 &&
                        facts.active_code_index != 0;
  return complete ? std::optional(facts) : std::nullopt;
}

std::optional<LightBifFacts> read_light_bif(Bytes code) {
  int64_t export_slot = 0;
  int64_t c_stack = 0;
  int64_t mfa_offset = 0;
  for_each_instruction(code, [&](const DecodedInstruction& instruction, const DecodedInstruction&) {
    const ZydisMnemonic mnemonic = instruction.mnemonic();
    if (mnemonic == ZYDIS_MNEMONIC_MOV && instruction.is_register(1, ZYDIS_REGISTER_RCX)) {
      keep_first(export_slot, instruction.displacement(0, ZYDIS_REGISTER_RBX));
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA && instruction.is_register(0, ZYDIS_REGISTER_RSP)) {
      keep_first(c_stack, instruction.displacement(1, ZYDIS_REGISTER_RBX));
    } else if (mnemonic == ZYDIS_MNEMONIC_ADD && instruction.is_register(0, ZYDIS_REGISTER_RCX)) {
      keep_first(mfa_offset, instruction.immediate(1));
    }
  });
  if (export_slot == 0 || c_stack == 0 || mfa_offset == 0) return std::nullopt;
  return LightBifFacts{.export_above_c_stack = export_slot - c_stack, .mfa_offset = mfa_offset};
}

}  // namespace hotline::beam
