#pragma once

#include "runtimes/v8/vm/heap.h"

// Tables from offsets in bytecode or machine code to positions in a script.

namespace hotline::v8 {

struct Position {
  // From V8's SourcePosition.
  static Position unpack(uint64_t bits);

  std::optional<uint32_t> offset;  // In the script.
  int32_t inlining = -1;           // An index into the code's inlinings, or -1 for its own function.
  bool operator==(const Position&) const = default;
};

struct PositionEntry {
  int32_t code_offset = 0;  // Where it starts to hold; -1 stands for a function's entry.
  uint64_t bits = 0;
};
using Positions = std::vector<PositionEntry>;

// Base-128 digits, the lowest first. Throws BadStructure at the end of `bytes`.
uint64_t take_varint(Bytes& bytes);

// As src/codegen/source-position-table.cc writes them. These throw BadStructure.
Positions decode_positions(Bytes table, bool has_unsigned_code_deltas);
// Empty if V8 has not made that table.
Positions read_position_table(Heap& heap, Address table);

Position position_at(const Positions& positions, int64_t code_offset);

}  // namespace hotline::v8
