#include "runtimes/python/opcodes.h"

#include <fmt/core.h>

#include "base/embedded.h"

HOTLINE_EMBEDDED(python_opcodes)

namespace hotline::python {

// Each version starts with "= 3.N". A row is a number, a name, the plain opcode, its caches and its operand.
Opcodes::Opcodes(int minor) {
  std::string_view rows = python_opcodes();
  rows = rows.substr(rows.find(fmt::format("= 3.{}\n", minor)));
  rows = rows.substr(0, rows.find("\n="));
  // The counting agent runs this too, and has no Abseil.
  for (size_t end = rows.find('\n'); end != rows.npos && end + 1 < rows.size();) {
    std::array<std::string_view, 5> words;
    for (std::string_view& word : words) {
      const size_t start = end + 1;
      end = rows.find_first_of(" \n", start);
      word = rows.substr(start, end - start);
    }
    const auto number = [&](size_t word) {
      return static_cast<uint8_t>(std::stoi(std::string(words[word])));
    };
    const std::string_view name = words[1];
    opcodes_[number(0)] = {.name = name,
                           .plain = number(2),
                           .caches = number(3),
                           .operand = Opcode::Operand{words[4][0]},
                           .flag_bits = static_cast<uint8_t>(words[4].size() > 1 ? words[4][1] - '0' : 0),
                           .is_call = name.starts_with("CALL") || name == "PRECALL"};
  }
}

std::vector<Bytecode> Opcodes::decode(Bytes code) const {
  std::vector<Bytecode> instructions;
  uint32_t high_bits = 0;
  for (uint32_t unit = 0; unit < code.size() / kUnitBytes;) {
    const Opcode& opcode = opcodes_[code[size_t{unit} * kUnitBytes]];
    if (opcode.name.empty()) return {};
    const uint32_t argument = high_bits | code[size_t{unit} * kUnitBytes + 1];
    instructions.push_back({unit, argument, opcode.plain});
    high_bits = opcodes_[opcode.plain].name == "EXTENDED_ARG" ? argument << 8 : 0;
    unit += 1 + opcode.caches;
  }
  return instructions;
}

std::string Opcodes::operand_text(const Bytecode& instruction, std::span<const std::string> names,
                                  std::span<const std::string> variables) const {
  const Opcode& opcode = opcodes_[instruction.opcode];
  const uint32_t argument = instruction.argument;
  const auto among = [](std::span<const std::string> all, uint32_t index) {
    return index < all.size() ? all[index] : std::to_string(index);
  };
  const auto jump = [](uint32_t unit) { return fmt::format("to {}", unit * kUnitBytes); };
  const uint32_t next = instruction.unit + 1 + opcode.caches;
  switch (opcode.operand) {
    case Opcode::Operand::number:
      return std::to_string(argument);
    case Opcode::Operand::name:
      return among(names, argument >> opcode.flag_bits);
    case Opcode::Operand::variable:
      return among(variables, argument);
    case Opcode::Operand::two_variables:
      return among(variables, argument >> 4) + ", " + among(variables, argument & 15);
    case Opcode::Operand::jump_forward:
      return jump(next + argument);
    case Opcode::Operand::jump_back:
      return jump(next - argument);
    case Opcode::Operand::jump_to:
      return jump(argument);
    default:
      return "";
  }
}

}  // namespace hotline::python
