#include "jvm/rewrite/assembler.h"

namespace hotline::jvm {

Label Assembler::new_label() {
  labels_.push_back(kNone);
  return static_cast<Label>(labels_.size() - 1);
}

Assembler& Assembler::bind(Label label) {
  labels_[static_cast<uint32_t>(label)] = offset();
  return *this;
}

Assembler& Assembler::op(uint8_t opcode) {
  code_.u8(opcode);
  return *this;
}

Assembler& Assembler::op(uint8_t opcode, uint16_t constant) {
  code_.u8(opcode).u16(constant);
  return *this;
}

Assembler& Assembler::copy(const Instruction& instruction) {
  code_.append(instruction.bytes);
  return *this;
}

Assembler& Assembler::push(int16_t value) {
  if (in_range(value, -1, 5)) return op(kIconst0 + value);
  if (in_range(value, INT8_MIN, INT8_MAX)) return op(kBipush).op(value);
  return op(kSipush, value);
}

Assembler& Assembler::local(uint8_t opcode, uint32_t slot) {
  if (slot < 4)
    return op((opcode < kIstore ? kIload0 + 4 * (opcode - kIload) : kIstore0 + 4 * (opcode - kIstore)) +
              slot);
  if (slot <= UINT8_MAX) return op(opcode).op(slot);
  code_.u8(kWide).u8(opcode).u16(slot);
  return *this;
}

Assembler& Assembler::add_one(uint32_t slot) {
  if (slot <= UINT8_MAX) return op(kIinc).op(slot).op(1);
  code_.u8(kWide).u8(kIinc).u16(slot).u16(1);
  return *this;
}

void Assembler::distance(uint32_t from, int width, Label to) {
  distances_.push_back({from, offset(), width, to});
  for (int each = 0; each < width; ++each) code_.u8(0);
}

Assembler& Assembler::branch(uint8_t opcode, Label target) {
  op(opcode);
  distance(offset() - 1, opcode == kGotoW || opcode == kJsrW ? 4 : 2, target);
  return *this;
}

Assembler& Assembler::switch_to(uint8_t opcode, const SwitchTable& table, const std::vector<Label>& targets) {
  const uint32_t start = offset();
  op(opcode);
  while (offset() % 4 != 0) code_.u8(0);
  distance(start, 4, targets[0]);
  code_.append(table.header);
  for (size_t each = 1; each < targets.size(); ++each) {
    if (!table.keys.empty()) code_.u32(table.keys[each - 1]);
    distance(start, 4, targets[each]);
  }
  return *this;
}

std::vector<uint32_t> Assembler::link() {
  std::vector<uint32_t> too_far;
  for (const Distance& each : distances_) {
    const auto value = static_cast<int32_t>(offset_of(each.to) - each.from);
    if (each.width == 2 && !in_range(value, INT16_MIN, INT16_MAX)) too_far.push_back(each.from);
    code_.overwrite(each.field, value, each.width);
  }
  return too_far;
}

}  // namespace hotline::jvm
