#include "runtimes/v8/code/positions.h"

#include <algorithm>

namespace hotline::v8 {

Position Position::unpack(uint64_t bits) {
  // Both fields hold one more than their value. Bit 0 marks a line of V8's own source.
  const uint32_t offset = bits >> 1 & ((1 << 30) - 1);
  if ((bits & 1) != 0) return {};
  return {offset == 0 ? std::nullopt : std::optional(offset - 1),
          static_cast<int32_t>(bits >> 31 & 0xffff) - 1};
}

uint64_t take_varint(Bytes& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const uint8_t digit = bytes[0];
    bytes = bytes.subspan(1);
    value |= uint64_t{digit & 127U} << shift;
    if (digit < 128) return value;
  }
  throw kit::BadStructure();
}

Positions decode_positions(Bytes table, bool has_unsigned_code_deltas) {
  Positions positions;
  positions.reserve(table.size() / 2);
  uint32_t code_offset = -1;
  uint64_t bits = 0;
  while (!table.empty()) {
    // The lowest bits of the first number tell statements from expressions.
    code_offset += take_varint(table) >> (has_unsigned_code_deltas ? 2 : 1);
    const uint64_t zigzag = take_varint(table);
    bits += (zigzag >> 1) ^ -(zigzag & 1);
    positions.push_back({static_cast<int32_t>(code_offset), bits});
  }
  return positions;
}

Positions read_position_table(Heap& heap, Address table) {
  const Layout& layout = heap.layout();
  const uint32_t type = heap.type_of(table);
  kit::require(table == 0 || type != Heap::kNoType);
  if (type != layout.type.byte_array && type != layout.type.trusted_byte_array) return {};
  return decode_positions(heap.byte_array(table), layout.has_unsigned_code_deltas);
}

Position position_at(const Positions& positions, int64_t code_offset) {
  const auto after = std::ranges::upper_bound(positions, code_offset, {}, &PositionEntry::code_offset);
  return after == positions.begin() ? Position{} : Position::unpack(after[-1].bits);
}

}  // namespace hotline::v8
