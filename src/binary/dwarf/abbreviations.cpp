#include "binary/dwarf/abbreviations.h"

#include <dwarf.h>

namespace hotline::dwarf {
namespace {

constexpr size_t kMostAttributes = 128;

bool has_scoped_name(uint32_t tag) {
  return tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_typedef || is_user_type(tag);
}

}  // namespace

bool is_user_type(uint32_t tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
         tag == DW_TAG_enumeration_type;
}

Abbreviations::Abbreviations(ByteReader& reader, Encoding encoding) {
  std::vector<size_t> starts = {0};
  while (const uint64_t code = reader.at_end() ? 0 : read_uleb(reader)) {
    Abbreviation entry{
        .code = code, .tag = static_cast<uint32_t>(read_uleb(reader)), .has_children = reader.u8() != 0};
    entry.has_scoped_name = has_scoped_name(entry.tag);
    for (size_t count = 0;; ++count) {
      AttributeSpec spec{static_cast<uint16_t>(read_uleb(reader)), static_cast<uint16_t>(read_uleb(reader))};
      if (spec.name == 0 && spec.form == 0) break;
      if (count == kMostAttributes) fail("abbreviation {} has over {} attributes", code, kMostAttributes);
      if (spec.form == DW_FORM_implicit_const) spec.implicit_value = read_sleb(reader);
      spec.size = fixed_size(spec.form, encoding);
      if (spec.size && entry.fixed_count == count) {
        ++entry.fixed_count;
        entry.fixed_size += *spec.size;
      }
      entry.has_addresses |= spec.name == DW_AT_low_pc || spec.name == DW_AT_ranges;
      describes_types_ |= spec.name == DW_AT_type;
      attributes_.push_back(spec);
    }
    starts.push_back(attributes_.size());
    table_.push_back(entry);
  }
  attributes_.shrink_to_fit();
  for (size_t i = 0; i < table_.size(); ++i) {
    table_[i].attributes = std::span(attributes_).subspan(starts[i], starts[i + 1] - starts[i]);
  }
  std::sort(table_.begin(), table_.end(), [](const auto& a, const auto& b) { return a.code < b.code; });
}

const Abbreviation& Abbreviations::search(uint64_t code) const {
  const auto found = std::partition_point(table_.begin(), table_.end(),
                                          [&](const Abbreviation& entry) { return entry.code < code; });
  if (found == table_.end() || found->code != code) fail("abbreviation {} is not defined", code);
  return *found;
}

}  // namespace hotline::dwarf
