#pragma once

#include <vector>

#include "base/bytes.h"
#include "capture/registers.h"

// This folder works out what machine code does to the stack, for code that has no unwind tables. One decoder
// knows the processor, and two questions are asked of what it gives:
//
//   path.h, lookahead.h   from an address onward: the way to a place where the stack's shape is known
//   frame_sizes.h         from a function's entry: how deep the stack is at each address

namespace hotline {

// What an instruction does to whole general registers and to the stack, as far as unwinding cares.
struct Effect {
  enum class Kind : uint8_t {
    none,
    add,     // to = from + number
    load,    // to = [from + number]
    store,   // [sp + number] = from
    mask,    // to &= number
    push,    // from
    pop,     // to
    leave,   // sp = frame pointer, which is then popped.
    forget,  // The RegisterSet `number`.
  };
  // As `from`: a value that is not followed.
  static constexpr Register kUnknown = kProgramCounter;

  bool copies(Register source, Register target) const {
    return kind == Kind::add && from == source && to == target;
  }
  RegisterSet written() const;

  Kind kind{};
  Register to{};
  Register from{};
  int32_t number = 0;
};

struct MachineInstruction {
  enum class Flow : uint8_t { next, call, branch, jump, register_jump, memory_jump, returns, stops };

  uint8_t length = 1;
  Flow flow = Flow::stops;
  // That a register_jump goes through, or that indexes a memory_jump's table.
  Register jump_register = Effect::kUnknown;
  bool is_padding = false;
  // From the next instruction to the address in this one: a direct target, the slot that a memory_jump goes
  // through, or what is put in a register.
  std::optional<int32_t> distance;
  Effect effect;
};

enum class Followed : uint8_t {
  all_registers,
  frame_registers,  // Quicker: effects on others than the stack and frame pointers may be left out.
};

inline constexpr size_t kLongestInstruction = 15;
inline constexpr uint64_t kStackAlignment = 16;  // Before a call.
inline constexpr uint64_t kPushedByCall = kLinkRegister ? 0 : sizeof(Address);

// Bytes that are no instruction give one that stops.
MachineInstruction decode_instruction(Bytes code, Followed followed = Followed::all_registers);

// Without prefixes, which change nothing after them.
inline constexpr size_t kLongestCall = 7;

// The call with which `code` ends, so that the address after it can be a return address.
std::optional<MachineInstruction> call_at_end(Bytes code);

// The addresses within `code` that it calls, or hands on as pointers, in any order.
std::vector<Address> referenced_addresses(Bytes code, Address start);

}  // namespace hotline
