#pragma once

#include <vector>

#include "binary/dwarf/forms.h"

namespace hotline::dwarf {

bool is_user_type(uint32_t tag);

struct AttributeSpec {
  uint16_t name = 0;
  uint16_t form = 0;
  std::optional<uint8_t> size;
  int64_t implicit_value = 0;
};

// The layout that entries with one code share.
struct Abbreviation {
  uint64_t code = 0;
  uint32_t tag = 0;
  bool has_children = false;
  bool has_addresses = false;
  bool has_scoped_name = false;  // It is a namespace, a type or a function.
  // Most entries are skipped in one step: past the attributes of fixed size at their start.
  uint32_t fixed_count = 0;
  uint32_t fixed_size = 0;
  std::span<const AttributeSpec> attributes;
};

class Abbreviations {
 public:
  Abbreviations(ByteReader& reader, Encoding encoding);
  Abbreviations(const Abbreviations&) = delete;
  Abbreviations& operator=(const Abbreviations&) = delete;

  const Abbreviation& at(uint64_t code) const {
    // Compilers count codes from 1.
    return code - 1 < table_.size() && table_[code - 1].code == code ? table_[code - 1] : search(code);
  }

  // False for the least debug information (-g1), which leaves out parameters and scopes.
  bool describes_types() const { return describes_types_; }

 private:
  const Abbreviation& search(uint64_t code) const;

  std::vector<AttributeSpec> attributes_;
  std::vector<Abbreviation> table_;
  bool describes_types_ = false;
};

}  // namespace hotline::dwarf
