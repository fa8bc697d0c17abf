#pragma once

#include "process/mappings.h"
#include "runtimes/ruby/binary.h"

namespace hotline::ruby {

// The C code that runs instructions, found without symbols. Addresses are the file's.
class Interpreter {
 public:
  // Throws BadStructure if the loaded binary has no table of handlers.
  Interpreter(const Binary& binary, const ElfFile& elf, const Memory& live, uint64_t bias);

  struct Handler {
    Address start;
    uint16_t opcode;  // The plain one.
  };
  // The latest handler that starts at or before an address in the loop. The compiler may have put another's
  // code there.
  const Handler* handler_around(Address address) const;

  Range loop;   // vm_exec_core()
  Range entry;  // rb_vm_exec(), which C calls once for each run of Ruby frames. Empty if it is not found.

 private:
  bool take_table(const Binary& binary, const ElfFile& elf, std::span<const Address> words, uint64_t bias);

  std::vector<Handler> handlers_;  // By address.
};

}  // namespace hotline::ruby
