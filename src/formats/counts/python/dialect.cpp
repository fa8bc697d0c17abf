#include "formats/counts/python/dialect.h"

#include <algorithm>

#include "base/error.h"

namespace hotline::count {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

PythonDialect::Flow flow_of(const python::Opcode& opcode) {
  using enum PythonDialect::Flow;
  using enum python::Opcode::Operand;
  if (is_among(opcode.name, {"RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"})) return leave;
  if (opcode.name == "YIELD_VALUE") return suspend;
  if (opcode.operand != jump_forward && opcode.operand != jump_back) return next;
  if (opcode.name == "END_ASYNC_FOR") return points_at;
  return is_among(opcode.name, {"JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"}) ? jump
                                                                                                : branch;
}

int known_version(int minor) {
  if (minor < 11 || minor > 15) fail("the bytecode of Python 3.{} is not known", minor);
  return minor;
}

}  // namespace

PythonDialect::PythonDialect(int minor_version) : minor(known_version(minor_version)), table(minor) {
  for (size_t number = 0; number < opcodes.size(); ++number) {
    const python::Opcode& opcode = table[number];
    opcodes[number] = {
        flow_of(opcode), opcode.operand == python::Opcode::Operand::jump_back,
        is_among(opcode.name, {"RESUME", "END_FOR", "END_SEND", "END_ASYNC_FOR", "NOT_TAKEN", "SEND"})};
  }
}

uint8_t PythonDialect::named(std::string_view name) const {
  uint8_t number = UINT8_MAX;
  while (number > 0 && table[number].name != name) --number;
  return number;
}

}  // namespace hotline::count
