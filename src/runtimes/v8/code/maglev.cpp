#include "runtimes/v8/code/maglev.h"

#include "runtimes/v8/code/positions.h"

namespace hotline::v8 {
namespace {

// From src/deoptimizer/translation-opcode.h. JavaScript's frames come first, and of those the interpreter's.
constexpr uint8_t kInterpretedOpcodes = 2;
constexpr uint8_t kJavaScriptOpcodes = 4;
constexpr uint8_t kFirstBegin = 14;
constexpr uint8_t kRepeat = 44;  // Those above hold their count.
constexpr uint8_t kOperandCounts[kRepeat + 1] = {6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3,
                                                 3, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
                                                 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1};

struct Operation {
  uint8_t opcode = 0;
  std::array<uint64_t, 6> operands{};

  int32_t signed_operand(size_t index) const {
    const auto size = static_cast<int32_t>(operands[index] >> 1 & INT32_MAX);
    return (operands[index] & 1) != 0 ? -size : size;
  }
};

Operation take_operation(Bytes& bytes) {
  kit::require(!bytes.empty());
  Operation operation{bytes[0]};
  bytes = bytes.subspan(1);
  if (operation.opcode > kRepeat) return {kRepeat, {operation.opcode - (kRepeat + 1U)}};
  for (size_t i = 0; i < kOperandCounts[operation.opcode]; ++i) operation.operands[i] = take_varint(bytes);
  return operation;
}

bool is_begin(const Operation& operation) {
  return operation.opcode == kFirstBegin || operation.opcode == kFirstBegin + 1;
}

uint32_t take_integer(Bytes& bytes, size_t size) {
  uint32_t value = 0;
  std::memcpy(&value, bytes.data(), size);
  bytes = bytes.subspan(size);
  return value;
}

}  // namespace

// A translation may repeat stretches of an earlier one, its base, at the same place.
std::vector<MaglevCalls::Frame> decode_translation(Bytes translations, size_t start) {
  kit::require(start < translations.size());
  Bytes own = translations.subspan(start);
  const Operation begin = take_operation(own);
  kit::require(is_begin(begin) && begin.operands[0] <= start);
  Bytes base = translations.subspan(start - begin.operands[0]);
  kit::require(is_begin(take_operation(base)));

  std::vector<MaglevCalls::Frame> frames;
  uint64_t repeats = 0;
  uint64_t base_lag = 0;
  for (int32_t frames_left = begin.signed_operand(2); frames_left > 0;) {
    Operation operation;
    if (repeats == 0) operation = take_operation(own);
    if (operation.opcode == kRepeat) repeats = operation.operands[0];
    ++base_lag;
    if (repeats != 0) {
      for (--repeats; base_lag != 0; --base_lag) operation = take_operation(base);
    }
    kit::require(!is_begin(operation) && operation.opcode != kRepeat);
    if (operation.opcode < kInterpretedOpcodes)
      frames.push_back({operation.signed_operand(0), static_cast<uint32_t>(operation.signed_operand(1))});
    if (operation.opcode < kJavaScriptOpcodes) --frames_left;
  }
  return frames;
}

// From src/codegen/maglev-safepoint-table.h, and src/objects/deoptimization-data.h.
MaglevCalls::MaglevCalls(Heap& heap, Address instructions_end,
                         std::span<const uint64_t> deoptimization_data) {
  struct Header {
    uint32_t stack_slots, count, widths, tagged_slots;
  };
  const Address table = (instructions_end + 3) & ~Address{3};
  const auto header = heap.value<Header>(table);
  if ((header.widths & 1) == 0) return;
  const size_t registers_size = header.widths >> 1 & 7;
  const size_t pc_size = header.widths >> 4 & 7;
  const size_t index_size = header.widths >> 7 & 7;
  kit::require(pc_size <= sizeof(uint32_t) && index_size <= sizeof(uint32_t));
  const size_t entry_size = 2 * pc_size + index_size + 1 + registers_size;
  const std::vector<uint8_t> entries = heap.values<uint8_t>(table + sizeof header, header.count * entry_size);
  const size_t first_translation = heap.layout().slot.entries + 1;

  for (size_t at = 0; at < entries.size(); at += entry_size) {
    Bytes entry = Bytes(entries).subspan(at);
    const uint32_t return_offset = take_integer(entry, pc_size);
    const size_t number = take_integer(entry, index_size);  // From 1, as is the trampoline.
    if (number == 0) continue;
    const size_t slot = first_translation + kSlotsOfEntry * (number - 1);
    kit::require(slot < deoptimization_data.size());
    calls_.push_back({return_offset, take_integer(entry, pc_size) - 1,
                      static_cast<uint32_t>(smi_value(deoptimization_data[slot]))});
  }
  if (!calls_.empty()) translations_ = heap.byte_array(untagged(deoptimization_data[0]));
}

std::vector<MaglevCalls::Frame> MaglevCalls::frames_at(uint32_t return_offset) const {
  for (const Call& call : calls_) {
    if (call.return_offset == return_offset || call.trampoline_offset == return_offset)
      return decode_translation(translations_, call.translation);
  }
  return {};
}

}  // namespace hotline::v8
