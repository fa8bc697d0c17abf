#pragma once

#include "binary/dwarf/file.h"
#include "binary/dwarf/name_scopes.h"

namespace hotline::dwarf {

// A debugging information entry. False if there is none.
struct Die {
  Unit* unit = nullptr;
  uint64_t offset = 0;
  const Abbreviation* abbreviation = nullptr;

  explicit operator bool() const { return abbreviation != nullptr; }
  uint32_t tag() const { return abbreviation->tag; }

  // The values of several attributes, read in one pass.
  template <typename... Names>
  std::array<Value, sizeof...(Names)> values(Names... names) const {
    std::array<Value, sizeof...(Names)> found;
    read_values(std::array{static_cast<uint16_t>(names)...}, found.data());
    return found;
  }
  Value value(uint16_t name) const { return values(name)[0]; }
  std::string_view text(uint16_t name) const;
  Die follow(uint16_t name) const;
  // For a namespace, a type or a function: the nearest such entry around it, which qualifies its name.
  Die enclosing_scope() const;

  // Calls `visit(die, depth)` for everything inside this entry, in order; children are at depth 1.
  template <typename Visit>
  void walk(Visit&& visit) const;

 private:
  void read_values(std::span<const uint16_t> names, Value* found) const;
};

struct AddressRange {
  uint64_t start;
  uint64_t end;
};

// A compilation unit, which gives meaning to the values of its entries.
class Unit {
 public:
  Unit(File& file, uint64_t offset);
  Unit(const Unit&) = delete;
  Unit& operator=(const Unit&) = delete;

  File& file() const { return file_; }
  Encoding encoding() const { return encoding_; }
  const Die& root() const { return root_; }
  bool describes_types() const { return abbreviations_->describes_types(); }
  // Equal in a skeleton and in its split unit.
  std::optional<uint64_t> split_id() const { return split_id_; }

  // As root().walk(). It learns the unit's scopes on the way, which saves a pass of their own.
  template <typename Visit>
  void walk(Visit&& visit);

  Die die_at(uint64_t offset);
  // These give nothing for an absent value, or for one that lies in a file that is missing.
  Die die(Value reference);
  std::string_view text(Value value) const;
  // Appends the code of an entry with these attributes.
  void read_ranges(Value low_pc, Value high_pc, Value ranges, std::vector<AddressRange>& out) const;

 private:
  friend struct Die;

  void read_root_attributes();
  uint64_t address(Value value) const;
  uint64_t indexed_address(uint64_t index) const;
  uint64_t indexed_offset(Bytes section, uint64_t base, uint64_t index) const;
  void read_range_list(uint64_t offset, std::vector<AddressRange>& out) const;
  void read_old_range_list(uint64_t offset, std::vector<AddressRange>& out) const;

  void skip_attributes(ByteReader& reader, const Abbreviation& abbreviation) const {
    reader.skip(abbreviation.fixed_size);
    for (const AttributeSpec& spec : abbreviation.attributes.subspan(abbreviation.fixed_count)) {
      if (spec.size) {
        reader.skip(*spec.size);
      } else {
        read_value(reader, spec.form, encoding_);
      }
    }
  }

  File& file_;
  uint64_t offset_;
  Bytes entries_;  // .debug_info from its start to this unit's end.
  Encoding encoding_;
  const Abbreviations* abbreviations_ = nullptr;
  Die root_;
  std::optional<uint64_t> split_id_;
  uint64_t base_address_ = 0;
  uint64_t addr_base_ = 0;
  uint64_t str_offsets_base_ = 0;
  uint64_t rnglists_base_ = 0;
  uint64_t ranges_base_ = 0;
  std::optional<NameScopes> name_scopes_;
};

template <typename Visit>
void Die::walk(Visit&& visit) const {
  if (!abbreviation->has_children) return;
  ByteReader reader = reader_at(unit->entries_, offset);
  const Charge charge(unit->file_, reader);
  read_uleb(reader);
  unit->skip_attributes(reader, *abbreviation);
  for (size_t depth = 1; depth > 0 && !reader.at_end();) {
    const uint64_t child_offset = reader.offset();
    const uint64_t code = read_uleb(reader);
    if (code == 0) {
      --depth;
      continue;
    }
    const Abbreviation& child = unit->abbreviations_->at(code);
    visit(Die{unit, child_offset, &child}, depth);
    unit->skip_attributes(reader, child);
    depth += child.has_children ? 1 : 0;
  }
}

template <typename Visit>
void Unit::walk(Visit&& visit) {
  NameScopes scopes;
  root_.walk([&](const Die& die, size_t depth) {
    scopes.add(die.offset, *die.abbreviation, depth);
    visit(die, depth);
  });
  name_scopes_ = std::move(scopes);
}

}  // namespace hotline::dwarf
