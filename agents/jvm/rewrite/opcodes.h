#pragma once

#include "java/opcodes.h"

// Kinds of instruction.

namespace hotline::jvm {

using enum java::Opcode;

constexpr bool in_range(int value, int first, int last) { return value >= first && value <= last; }
constexpr bool is_conditional(uint8_t op) {
  return in_range(op, kIfeq, kIfAcmpne) || in_range(op, kIfnull, kIfnonnull);
}
constexpr bool is_jsr(uint8_t op) { return op == kJsr || op == kJsrW; }
constexpr bool is_jump(uint8_t op) { return op == kGoto || op == kGotoW || is_jsr(op); }
constexpr bool is_switch(uint8_t op) { return op == kTableswitch || op == kLookupswitch; }
constexpr bool is_branch(uint8_t op) { return is_conditional(op) || is_jump(op) || is_switch(op); }
constexpr bool is_exit(uint8_t op) { return in_range(op, kIreturn, kReturn) || op == kRet; }
constexpr bool is_call(uint8_t op) { return in_range(op, kInvokevirtual, kInvokedynamic); }
constexpr bool is_field_access(uint8_t op) { return in_range(op, kGetstatic, kPutfield); }
// Whether the next instruction may run straight after it, or after its subroutine.
constexpr bool continues(uint8_t op) {
  return !is_exit(op) && !is_switch(op) && op != kGoto && op != kGotoW && op != kAthrow;
}

}  // namespace hotline::jvm
