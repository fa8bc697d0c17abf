#pragma once

#include <vector>

#include "java/class_file.h"
#include "jvm/rewrite/opcodes.h"

namespace hotline::jvm {

inline constexpr uint32_t kNone = UINT32_MAX;

struct Instruction {
  Bytes bytes;
  uint16_t offset = 0;
  // Without its `wide`, and with iload_1 and its like as iload.
  uint8_t opcode = 0;
  // The local variable or the constant that it names, or the int that it pushes.
  int32_t operand = 0;

  bool writes_local(int slot) const;
  // Of an iinc.
  int step() const;
};

struct SwitchTable {
  Bytes header;                  // The bounds or the number of cases.
  std::vector<int32_t> keys;     // Empty for a tableswitch.
  std::vector<int64_t> targets;  // The default first.
};

SwitchTable read_switch(const Instruction& instruction);
// Of a conditional branch, a goto or a jsr.
int64_t branch_target(const Instruction& instruction);

class Instructions : public std::vector<Instruction> {
 public:
  explicit Instructions(Bytes code);

  // Throws unless an instruction starts there. The end of the code gives size(), if that is allowed.
  uint32_t index_at(int64_t offset, bool allow_end = false) const;

 private:
  std::vector<uint32_t> index_at_;
};

}  // namespace hotline::jvm
