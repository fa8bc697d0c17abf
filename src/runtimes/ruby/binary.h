#pragma once

#include "runtimes/ruby/layout.h"

namespace hotline::ruby {

struct Opcode {
  std::string name;
  std::string operands;  // A letter for each, as in tool/ruby_vm/models/typemap.rb.
  uint16_t plain = 0;    // The number of `leave` for `trace_leave`, which does the same in the end.
};

// What the file of libruby, or of a ruby that has it linked in, tells even when stripped. Addresses are the
// file's.
struct Binary {
  static bool is_ruby(const ElfFile& elf);
  // Refuses a version that has no layout.
  explicit Binary(const ElfFile& elf);

  std::string name;  // "Ruby 3.1.2 at /usr/lib/libruby.so"
  const Layout& layout;
  Address version_address;  // Readable for as long as a process lives.
  std::vector<Opcode> opcodes;
  std::vector<Range> compilers;  // Functions that turn source into instructions.
  std::vector<Range> jit_compilers;
};

// Empty if there is none.
Range exported(const ElfFile& elf, std::string_view name);
Range function_around(const ElfFile& elf, Address address);

}  // namespace hotline::ruby
