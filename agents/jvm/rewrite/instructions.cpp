#include "jvm/rewrite/instructions.h"

#include "base/byte_reader.h"

namespace hotline::jvm {
namespace {

Instruction decode(Bytes bytes, uint16_t offset) {
  Instruction instruction{bytes, offset, bytes[0]};
  const auto as = [&](int opcode, int operand) {
    instruction.opcode = opcode;
    instruction.operand = operand;
    return instruction;
  };
  const int op = bytes[0];
  if (in_range(op, kIload0, kAload3)) return as(kIload + (op - kIload0) / 4, (op - kIload0) % 4);
  if (in_range(op, kIstore0, kAstore3)) return as(kIstore + (op - kIstore0) / 4, (op - kIstore0) % 4);
  if (in_range(op, kIconstM1, kIconst5)) return as(kBipush, op - kIconst0);
  if (op == kBipush) return as(op, static_cast<int8_t>(bytes[1]));
  if (op == kSipush) return as(op, static_cast<int16_t>(bytes[1] << 8 | bytes[2]));
  if (op == kWide) return as(bytes[1], bytes[2] << 8 | bytes[3]);
  if (op == kIinc || bytes.size() == 2) return as(op, bytes[1]);
  return bytes.size() > 2 ? as(op, bytes[1] << 8 | bytes[2]) : instruction;
}

}  // namespace

bool Instruction::writes_local(int slot) const {
  if (opcode != kIinc && !in_range(opcode, kIstore, kAstore)) return false;
  return operand == slot || ((opcode == kLstore || opcode == kDstore) && operand + 1 == slot);
}

int Instruction::step() const {
  return bytes[0] == kWide ? static_cast<int16_t>(bytes[4] << 8 | bytes[5]) : static_cast<int8_t>(bytes[2]);
}

SwitchTable read_switch(const Instruction& instruction) {
  ByteReader in(instruction.bytes, std::endian::big);
  in.skip(4 - instruction.offset % 4);
  const auto target = [&] { return int64_t{instruction.offset} + in.read<int32_t>(); };
  SwitchTable table{.targets = {target()}};
  table.header = in.take(instruction.opcode == kTableswitch ? 8 : 4);
  while (!in.at_end()) {
    if (instruction.opcode == kLookupswitch) table.keys.push_back(in.read<int32_t>());
    table.targets.push_back(target());
  }
  return table;
}

int64_t branch_target(const Instruction& instruction) {
  ByteReader in(instruction.bytes.subspan(1), std::endian::big);
  return int64_t{instruction.offset} + (in.remaining() == 2 ? in.read<int16_t>() : in.read<int32_t>());
}

Instructions::Instructions(Bytes code) : index_at_(code.size() + 1, kNone) {
  reserve(code.size() / 2 + 2);
  for (size_t offset = 0; offset < code.size();) {
    const size_t length = java::instruction_length(code, offset);
    if (length == 0) fail("the instruction at {} is malformed", offset);
    index_at_[offset] = size();
    push_back(decode(code.subspan(offset, length), offset));
    offset += length;
  }
  index_at_.back() = size();
  if (continues(back().opcode)) fail("the code runs past its end");
}

uint32_t Instructions::index_at(int64_t offset, bool allow_end) const {
  const int64_t limit = static_cast<int64_t>(index_at_.size()) - (allow_end ? 0 : 1);
  if (offset < 0 || offset >= limit || index_at_[offset] == kNone)
    fail("no instruction starts at {}", offset);
  return index_at_[offset];
}

}  // namespace hotline::jvm
