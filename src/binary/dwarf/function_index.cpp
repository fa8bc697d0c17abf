#include "binary/dwarf/function_index.h"

#include <dwarf.h>

namespace hotline::dwarf {
namespace {

constexpr size_t kDeepestInlining = 1024;

}  // namespace

FunctionIndex::FunctionIndex(Unit& unit, uint64_t code_start) {
  struct Open {
    size_t depth;
    std::optional<uint32_t> instance;  // Nothing if it was discarded.
  };
  std::vector<Open> open;
  std::vector<AddressRange> own_ranges;
  std::vector<RangeMap::Range> ranges;
  unit.walk([&](const Die& die, size_t depth) {
    while (!open.empty() && open.back().depth >= depth) open.pop_back();
    const bool inlined = die.tag() == DW_TAG_inlined_subroutine;
    if (!inlined && (die.tag() != DW_TAG_subprogram || !die.abbreviation->has_addresses)) return;
    if (inlined && (open.empty() || !open.back().instance)) return;
    if (open.size() == kDeepestInlining) fail("functions nest over {} deep", kDeepestInlining);

    const auto [low_pc, high_pc, range_list, origin, call_file, call_line] = die.values(
        DW_AT_low_pc, DW_AT_high_pc, DW_AT_ranges, DW_AT_abstract_origin, DW_AT_call_file, DW_AT_call_line);
    own_ranges.clear();
    unit.read_ranges(low_pc, high_pc, range_list, own_ranges);
    std::erase_if(own_ranges,
                  [&](AddressRange range) { return range.start < code_start || range.end <= range.start; });
    if (!inlined && own_ranges.empty()) {
      open.push_back({depth});
      return;
    }
    // Callees come after their callers, so they win in the map.
    const auto index = static_cast<uint32_t>(instances_.size());
    instances_.push_back({.origin = origin ? origin : Value{DW_FORM_ref_addr, die.offset},
                          .caller = inlined ? *open.back().instance : kNotInlined,
                          .call_file = static_cast<uint32_t>(call_file ? call_file.number : UINT32_MAX),
                          .call_line = static_cast<uint32_t>(call_line.number)});
    const Value& shared = instances_.back().origin;
    if (!inlined) addresses_.try_emplace({shared.form, shared.number}, own_ranges[0].start);
    for (const AddressRange& range : own_ranges) ranges.push_back({range.start, range.end, index});
    open.push_back({depth, index});
  });
  instances_.shrink_to_fit();
  map_ = RangeMap(std::move(ranges));
}

std::optional<uint64_t> FunctionIndex::address_of(Value origin) const {
  const auto found = addresses_.find({origin.form, origin.number});
  return found == addresses_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace hotline::dwarf
