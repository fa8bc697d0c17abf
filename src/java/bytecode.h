#pragma once

#include <functional>
#include <optional>

#include "base/bytes.h"
#include "profile/site.h"

// The instruction set of a class file (Java Virtual Machine Specification, chapter 6).

namespace hotline::java {

inline constexpr int kOpcodeCount = 202;

// Empty if a class file cannot hold that opcode.
std::string_view opcode_name(uint8_t opcode);
std::optional<uint8_t> opcode_named(std::string_view name);

// The length of the instruction at `index` of a method's code; 0 if it is none, or runs past the end.
size_t instruction_length(Bytes code, size_t index);

// Whether the instruction at `index` may be followed by the one at `next`, other than through an exception.
bool leads_to(Bytes code, size_t index, size_t next);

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

// The operand text for an instruction that refers to the constant pool.
using ConstantNamer = std::function<std::string(uint16_t constant)>;

// A method's instructions, up to the first malformed one.
std::vector<SiteInstruction> disassemble(Bytes code, std::span<const LineEntry> lines,
                                         const ConstantNamer& name_constant);

}  // namespace hotline::java
