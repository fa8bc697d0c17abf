#pragma once

#include "runtimes/kit/fields.h"
#include "runtimes/python/layout.h"
#include "runtimes/python/opcodes.h"

namespace hotline::python {

// What holds for one `python` or libpython. Addresses are ELF addresses.
struct Binary {
  // Any Python, supported or not.
  static bool is_python(const ElfFile& elf);
  // Throws, saying what it is, if this Python is not supported.
  explicit Binary(const ElfFile& elf);

  Layout layout;
  Opcodes opcodes{layout.minor()};
  uint64_t runtime;
  uint64_t code_type;
  uint64_t bound_function_type;
  ElfSymbol interpreter;  // Without the part that a compiler has set aside as cold.
};

// One process's Python.
struct Vm {
  const Layout& layout() const { return binary.layout; }
  Address runtime() const { return bias + binary.runtime; }
  bool in_interpreter(Address code) const {
    return code - bias - raw(binary.interpreter.address) < binary.interpreter.size;
  }

  const Binary& binary;
  uint64_t bias = 0;
};

}  // namespace hotline::python
