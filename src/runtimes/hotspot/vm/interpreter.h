#pragma once

#include "runtimes/hotspot/vm/layout.h"

namespace hotline::hotspot {

// One piece of the generated interpreter: a bytecode's handler, or an entry such as a method's.
struct Codelet {
  Address start = 0;
  Address end = 0;
  std::string name;
  bool is_returned_to = false;  // Callees come back here, though no call instruction precedes it.
  bool follows_deopt = false;
  bool enters_method = false;
  // The class file's opcodes whose work it does, if it serves one instruction.
  uint8_t first_opcode = 1;
  uint8_t last_opcode = 0;

  bool serves(uint8_t opcode) const { return opcode >= first_opcode && opcode <= last_opcode; }
};

// The interpreter's code, which never changes once it has run.
class Interpreter {
 public:
  // It is generated late in the JVM's start: call this once Java code is known to have run.
  void read_once(const Vm& vm);

  const std::vector<Codelet>& codelets() const { return codelets_; }
  const Codelet* codelet_at(Address address) const;

  // HotSpot rewrites instructions as they run. The class file's opcode for one that is in memory:
  uint8_t original_opcode(uint8_t opcode) const { return originals_[opcode]; }

 private:
  std::vector<Codelet> codelets_;
  std::array<uint8_t, 256> originals_{};
};

}  // namespace hotline::hotspot
