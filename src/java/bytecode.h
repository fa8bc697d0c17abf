#pragma once

#include <functional>
#include <optional>

#include "base/bytes.h"
#include "profile/site.h"

// The instruction set of a class file (Java Virtual Machine Specification, chapter 6).

namespace hotline::java {

// What follows an opcode.
enum class Operands : uint8_t {
  none,
  local,           // u1: a local variable.
  signed_byte,     // s1
  signed_short,    // s2
  short_constant,  // u1: an index into the constant pool.
  constant,        // u2: likewise.
  increment,       // u1 local variable, s1 step.
  branch,          // s2: a distance from the opcode.
  far_branch,      // s4: likewise.
  array_type,      // u1
  interface_call,  // u2 constant, u1 argument slots, a zero.
  dynamic_call,    // u2 constant, two zeros.
  dimensions,      // u2 constant, u1 count.
  table_switch,
  lookup_switch,
  wide,
};

struct OpcodeInfo {
  std::string_view name;  // Empty if a class file cannot hold that opcode.
  Operands operands{};
};

inline constexpr int kOpcodeCount = 202;

const OpcodeInfo& opcode_info(uint8_t opcode);
inline std::string_view opcode_name(uint8_t opcode) { return opcode_info(opcode).name; }
std::optional<uint8_t> opcode_named(std::string_view name);

// The length of the instruction at `index` of a method's code; 0 if it is none, or runs past the end.
size_t instruction_length(Bytes code, size_t index);

// One row of a LineNumberTable. Rows come in any order.
struct LineEntry {
  uint32_t start = 0;
  uint32_t line = 0;
  bool operator==(const LineEntry&) const = default;
};

// The line that a stack trace would give for `index`; 0 if there is none.
uint32_t line_at(std::span<const LineEntry> lines, uint32_t index);
// The lowest line; 0 if there is none.
uint32_t first_line(std::span<const LineEntry> lines);

// The operand text for an instruction that refers to the constant pool; empty if it is not known.
using ConstantNamer = std::function<std::string(uint8_t opcode, uint16_t constant)>;

// A method's instructions, up to the first malformed one. Without a namer, constants read "#12".
std::vector<SiteInstruction> disassemble(Bytes code, std::span<const LineEntry> lines,
                                         const ConstantNamer& name_constant = {});

}  // namespace hotline::java
