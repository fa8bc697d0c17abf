#include "unwind/dwarf_expression.h"

#include <absl/container/inlined_vector.h>
#include <dwarf.h>

namespace hotline {
namespace {

std::optional<uint64_t> apply_binary(uint8_t code, uint64_t a, uint64_t b) {
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  switch (code) {
    // clang-format off
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_and: return a & b;
    case DW_OP_or: return a | b;
    case DW_OP_xor: return a ^ b;
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_eq: return a == b;
    case DW_OP_ne: return a != b;
    case DW_OP_ge: return signed_a >= signed_b;
    case DW_OP_gt: return signed_a > signed_b;
    case DW_OP_le: return signed_a <= signed_b;
    case DW_OP_lt: return signed_a < signed_b;
    default: return std::nullopt;
      // clang-format on
  }
}

std::optional<uint64_t> register_plus(const Registers& registers, uint64_t number, uint64_t offset) {
  const auto value = number < kRegisterCount ? registers.get(static_cast<Register>(number)) : std::nullopt;
  return value ? std::optional(*value + offset) : std::nullopt;
}

}  // namespace

std::optional<uint64_t> evaluate(const DwarfExpression& expression, const Registers& registers,
                                 const SnapshotMemory& memory, std::optional<Address> cfa) {
  absl::InlinedVector<uint64_t, 8> stack;
  const auto pop = [&] {
    const uint64_t top = stack.back();
    stack.pop_back();
    return top;
  };
  for (const auto& [code, first, second] : expression) {
    std::optional<uint64_t> result;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
      result = code - DW_OP_lit0;
    } else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
      result = first;
    } else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
      result = register_plus(registers, code - DW_OP_breg0, first);
    } else if (code == DW_OP_bregx) {
      result = register_plus(registers, first, second);
    } else if (code == DW_OP_call_frame_cfa) {
      result = cfa;
    } else if (stack.empty()) {
      break;
    } else if (code == DW_OP_drop) {
      pop();
      continue;
    } else if (code == DW_OP_dup) {
      result = stack.back();
    } else if (code == DW_OP_deref) {
      result = memory.word(pop());
    } else if (code == DW_OP_plus_uconst) {
      result = pop() + first;
    } else if (stack.size() >= 2) {
      const uint64_t right = pop();
      result = apply_binary(code, pop(), right);
    }
    if (!result) return std::nullopt;
    stack.push_back(*result);
  }
  return stack.empty() ? std::nullopt : std::optional(stack.back());
}

}  // namespace hotline
