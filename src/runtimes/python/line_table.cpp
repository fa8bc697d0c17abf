#include "runtimes/python/line_table.h"

#include <algorithm>
#include <optional>

#include "runtimes/python/opcodes.h"

namespace hotline::python {
namespace {

// Six bits a byte, the lowest first, and then the sign in the lowest bit of all.
std::optional<int32_t> signed_varint(Bytes bytes) {
  constexpr size_t kLongest = 5;
  uint32_t value = 0;
  for (size_t i = 0; i < std::min(bytes.size(), kLongest); ++i) {
    value |= (bytes[i] & 63U) << 6 * i;
    if ((bytes[i] & 64) == 0) return static_cast<int32_t>(value >> 1) * (value % 2 == 0 ? 1 : -1);
  }
  return std::nullopt;
}

}  // namespace

LineTable::LineTable(int minor, Bytes table, uint32_t first_line) {
  minor == 10 ? read_pairs(table, first_line) : read_locations(table, first_line);
  if (!runs_.empty() && runs_[0].line == 0) runs_[0].line = first_line;
}

// Objects/lnotab_notes.txt of 3.10: a length in bytes, and a step of the line.
void LineTable::read_pairs(Bytes table, uint32_t line) {
  constexpr int8_t kNoLine = -128;
  for (; table.size() >= 2; table = table.subspan(2)) {
    const auto step = static_cast<int8_t>(table[1]);
    if (step != kNoLine) line += step;
    add(table[0] / kUnitBytes, step == kNoLine ? 0 : line);
  }
}

// InternalDocs/code_objects.md. Only an entry's first byte has the top bit, so its columns need no decoding.
void LineTable::read_locations(Bytes table, uint32_t line) {
  constexpr uint32_t kFirstWithStep = 10;
  constexpr uint32_t kFirstWithVarint = 13;
  constexpr uint32_t kNoLine = 15;
  for (size_t at = 0; at < table.size(); ++at) {
    if (table[at] < 128) continue;
    const uint32_t form = table[at] >> 3 & 15;
    if (form >= kFirstWithVarint && form != kNoLine) {
      const std::optional<int32_t> step = signed_varint(table.subspan(at + 1));
      if (!step) return;
      line += *step;
    } else if (form >= kFirstWithStep && form != kNoLine) {
      line += form - kFirstWithStep;
    }
    add((table[at] & 7) + 1, form == kNoLine ? 0 : line);
  }
}

void LineTable::add(uint32_t units, uint32_t line) {
  if (units == 0) return;
  if (runs_.empty() || runs_.back().line != line)
    runs_.push_back({runs_.empty() ? 0 : runs_.back().end, line});
  runs_.back().end += units;
}

uint32_t LineTable::line_at(uint32_t unit) const {
  const auto run = std::ranges::upper_bound(runs_, unit, {}, &Run::end);
  return run == runs_.end() ? 0 : run->line;
}

}  // namespace hotline::python
