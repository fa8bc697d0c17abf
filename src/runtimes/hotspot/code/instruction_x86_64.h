#pragma once

#include "base/bytes.h"
#include "capture/x86_64.h"

namespace hotline::hotspot {

using RegisterSet = uint16_t;

constexpr RegisterSet set_of(std::same_as<Register> auto... names) {
  return ((1U << static_cast<int>(names)) | ...);
}

inline constexpr RegisterSet kCalleeSaved =
    set_of(Register::rbx, Register::rbp, Register::r12, Register::r13, Register::r14, Register::r15);

// What an instruction does to whole general registers and to the stack, as far as unwinding cares.
struct Effect {
  enum class Kind : uint8_t {
    none,
    add,    // to = from + number
    load,   // to = [from + number]
    store,  // [rsp + number] = from
    mask,   // to &= number
    push,   // from
    pop,    // to
    leave,
    forget,  // The RegisterSet `number`.
  };
  // As `from`: a value that is not followed.
  static constexpr Register kUnknown = Register::rip;

  Kind kind{};
  Register to{};
  Register from{};
  int32_t number = 0;
};

struct MachineInstruction {
  enum class Flow : uint8_t { next, call, branch, jump, register_jump, memory_jump, returns, stops };

  uint8_t length = 0;
  Flow flow = Flow::stops;
  Register jump_register{};
  int32_t distance = 0;  // Of a branch or a jump, from the next instruction.
  Effect effect;
};

inline constexpr size_t kLongestInstruction = 15;

// Bytes that are no instruction give one that stops.
MachineInstruction decode_instruction(Bytes code);

}  // namespace hotline::hotspot
