#pragma once

#include "runtimes/python/opcodes.h"

namespace hotline::count {

// What the counting of one CPython version's bytecode needs to know of its opcodes (Python/bytecodes.c).
struct PythonDialect {
  enum class Flow : uint8_t {
    next,
    branch,  // Or falls through.
    jump,
    points_at,  // Its argument is a distance, but it goes on to the next.
    leave,      // A return or a raise.
    suspend,    // The next instruction runs if the frame is resumed.
  };
  struct Opcode {
    Flow flow = Flow::next;
    bool is_backward = false;
    bool stays_first = false;  // The VM expects it right where control arrives.
  };

  // Throws if the version is not known.
  explicit PythonDialect(int minor_version);

  // 0, which is CACHE, if the version has none.
  uint8_t named(std::string_view name) const;

  int minor;
  python::Opcodes table;
  std::array<Opcode, 256> opcodes;
  uint8_t contains_op = named("CONTAINS_OP");
  uint8_t copy = named("COPY");
  uint8_t end_for = named("END_FOR");
  uint8_t extended_arg = named("EXTENDED_ARG");
  uint8_t jump_without_interrupt = named("JUMP_BACKWARD_NO_INTERRUPT");
  uint8_t load_const = named("LOAD_CONST");
  uint8_t nop = named("NOP");
  uint8_t pop_iter = named("POP_ITER");
  uint8_t pop_top = named("POP_TOP");
  uint8_t precall = named("PRECALL");
  uint8_t reraise = named("RERAISE");
  uint8_t resume = named("RESUME");
  uint8_t return_generator = named("RETURN_GENERATOR");
  uint8_t send = named("SEND");
  uint8_t unary_negative = named("UNARY_NEGATIVE");
};

}  // namespace hotline::count
