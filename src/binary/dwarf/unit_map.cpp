#include "binary/dwarf/unit_map.h"

#include <dwarf.h>

#include <exception>
#include <utility>

namespace hotline::dwarf {
namespace {

// Units that each compiled an inline function all claim the one copy that was kept, which is the first
// unit's. So the first must win in the map.
constexpr uint32_t reversed_index(size_t index) { return INT32_MAX - index; }

}  // namespace

std::optional<uint64_t> UnitMap::find(uint64_t address) {
  if (!std::exchange(has_read_table_, true)) read_address_table();
  while (true) {
    if (std::exchange(ranges_in_map_, ranges_.size()) != ranges_.size()) map_ = RangeMap(ranges_);
    if (const auto index = map_.find(address)) return offsets_[reversed_index(*index)];
    if (std::exchange(has_read_units_, true)) return std::nullopt;
    read_unlisted_units();
  }
}

void UnitMap::add(uint64_t unit_offset, AddressRange range) {
  if (range.start < code_start_ || range.end <= range.start) return;
  if (offsets_.empty() || offsets_.back() != unit_offset) offsets_.push_back(unit_offset);
  ranges_.push_back({range.start, range.end, reversed_index(offsets_.size() - 1)});
}

void UnitMap::read_address_table() {
  for (ByteReader section(file_.sections().aranges); !section.at_end();) {
    const uint64_t start = section.offset();
    Encoding encoding;
    ByteReader table = read_table(section, encoding);
    table.skip(2);  // Version.
    const uint64_t unit_offset = read_sized(table, encoding.offset_size);
    const uint64_t size = table.u8();
    if ((size != 4 && size != 8) || table.u8() != 0)
      fail("the address table at offset {} is malformed", start);
    table.skip((start - table.offset()) % (2 * size));
    while (table.remaining() >= 2 * size) {
      const uint64_t address = read_sized(table, size);
      add(unit_offset, {address, address + read_sized(table, size)});
    }
  }
}

// clang writes no .debug_aranges, and its objects are linked with those of gcc, which does.
void UnitMap::read_unlisted_units() {
  std::vector<uint64_t> listed = offsets_;
  std::sort(listed.begin(), listed.end());
  std::exception_ptr damage;
  for (const uint64_t offset : file_.unit_offsets()) {
    if (std::binary_search(listed.begin(), listed.end(), offset)) continue;
    try {
      const Unit& unit = file_.unit_at(offset);
      const auto [low_pc, high_pc, range_list] =
          unit.root().values(DW_AT_low_pc, DW_AT_high_pc, DW_AT_ranges);
      std::vector<AddressRange> ranges;
      unit.read_ranges(low_pc, high_pc, range_list, ranges);
      for (const AddressRange& range : ranges) add(offset, range);
    } catch (const Error&) {
      damage = std::current_exception();
    }
  }
  if (damage) std::rethrow_exception(damage);
}

}  // namespace hotline::dwarf
