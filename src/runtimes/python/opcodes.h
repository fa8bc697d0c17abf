#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace hotline::python {

// Bytecode is counted in units of two bytes: an opcode and its argument, or an entry of an inline cache.
inline constexpr uint32_t kUnitBytes = 2;

struct Opcode {
  // With the letters that opcodes.txt has for them.
  enum class Operand : char {
    none = '-',
    number = 'i',
    name = 'n',
    variable = 'v',
    two_variables = 'p',
    jump_forward = 'f',
    jump_back = 'b',
    jump_to = 'a',
  };

  std::string_view name;  // Empty for no opcode, and for those that do not tell which one they stand in for.
  uint8_t plain = 0;      // The one that this is a specialised or instrumented form of.
  uint8_t caches = 0;
  Operand operand{};
  uint8_t flag_bits = 0;  // Below a name's index.
  bool is_call = false;
};

struct Bytecode {
  uint32_t unit = 0;
  uint32_t argument = 0;
  uint8_t opcode = 0;  // A plain one.
};

// The instruction set of one minor version.
class Opcodes {
 public:
  explicit Opcodes(int minor);

  const Opcode& operator[](uint8_t number) const { return opcodes_[number]; }
  // Empty if an opcode is not known, since neither is where the next one starts.
  std::vector<Bytecode> decode(Bytes code) const;
  // Constants may be secrets, so they show as their index.
  std::string operand_text(const Bytecode& instruction, std::span<const std::string> names,
                           std::span<const std::string> variables) const;

 private:
  std::array<Opcode, 256> opcodes_;
};

}  // namespace hotline::python
