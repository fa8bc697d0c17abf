#pragma once

#include <vector>

#include "jvm/rewrite/instructions.h"
#include "jvm/rewrite/output.h"

namespace hotline::jvm {

enum class Label : uint32_t {};

// Writes a method's instructions, each in its shortest form.
class Assembler {
 public:
  // The first `reserved_labels` labels exist from the start.
  explicit Assembler(uint32_t reserved_labels = 0) : labels_(reserved_labels, kNone) {}

  Label new_label();
  Assembler& bind(Label label);
  uint32_t offset_of(Label label) const { return labels_[static_cast<uint32_t>(label)]; }
  uint32_t offset() const { return code_.size(); }

  Assembler& op(uint8_t opcode);
  Assembler& op(uint8_t opcode, uint16_t constant);
  Assembler& copy(const Instruction& instruction);
  Assembler& push(int16_t value);
  // A load or a store.
  Assembler& local(uint8_t opcode, uint32_t slot);
  Assembler& add_one(uint32_t slot);
  Assembler& branch(uint8_t opcode, Label target);
  Assembler& switch_to(uint8_t opcode, const SwitchTable& table, const std::vector<Label>& targets);

  // Fills in the distances, and gives the offsets of the branches that cannot reach their targets.
  std::vector<uint32_t> link();
  Bytes bytes() const { return code_.bytes(); }

 private:
  struct Distance {
    uint32_t from;
    uint32_t field;
    int width;
    Label to;
  };

  void distance(uint32_t from, int width, Label to);

  Output code_;
  std::vector<uint32_t> labels_;
  std::vector<Distance> distances_;
};

}  // namespace hotline::jvm
