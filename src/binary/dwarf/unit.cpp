#include "binary/dwarf/unit.h"

#include <dwarf.h>

#include "base/c_string.h"

namespace hotline::dwarf {
namespace {

constexpr size_t kLongestString = 1 << 16;

std::string_view string_at(Bytes section, uint64_t offset) {
  const Bytes rest = reader_at(section, offset).rest();
  return c_string_in(rest.first(std::min(rest.size(), kLongestString)));
}

bool is_indexed_address(uint32_t form) {
  return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
         (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

}  // namespace

void Die::read_values(std::span<const uint16_t> names, Value* found) const {
  ByteReader reader = reader_at(unit->entries_, offset);
  read_uleb(reader);
  for (const AttributeSpec& spec : abbreviation->attributes) {
    const size_t index = std::find(names.begin(), names.end(), spec.name) - names.begin();
    if (index == names.size() && spec.size) {
      reader.skip(*spec.size);
      continue;
    }
    Value value = read_value(reader, spec.form, unit->encoding_);
    if (spec.form == DW_FORM_implicit_const) value.number = spec.implicit_value;
    if (index < names.size()) found[index] = value;
  }
}

std::string_view Die::text(uint16_t name) const { return unit->text(value(name)); }

Die Die::follow(uint16_t name) const { return unit->die(value(name)); }

Die Die::enclosing_scope() const {
  if (!unit->name_scopes_) unit->walk([](const Die&, size_t) {});
  const auto scope = unit->name_scopes_->around(offset);
  return scope ? unit->die_at(*scope) : Die{};
}

Unit::Unit(File& file, uint64_t offset) : file_(file), offset_(offset) {
  ByteReader section = reader_at(file.sections().info, offset);
  ByteReader header = read_table(section, encoding_);
  entries_ = file.sections().info.first(section.offset());
  encoding_.version = header.u16();
  if (encoding_.version < 2 || encoding_.version > 5) {
    fail("the unit at offset {} has version {}", offset, encoding_.version);
  }
  const uint8_t type = encoding_.version == 5 ? header.u8() : uint8_t{DW_UT_compile};
  if (encoding_.version == 5) encoding_.address_size = header.u8();
  const uint64_t abbreviations_offset = read_sized(header, encoding_.offset_size);
  if (encoding_.version < 5) encoding_.address_size = header.u8();
  if (encoding_.address_size != 4 && encoding_.address_size != 8) {
    fail("the unit at offset {} has addresses of {} bytes", offset, encoding_.address_size);
  }
  if (type == DW_UT_skeleton || type == DW_UT_split_compile) split_id_ = header.u64();
  if (type == DW_UT_type || type == DW_UT_split_type) header.skip(8 + encoding_.offset_size);
  abbreviations_ = &file.abbreviations_at(abbreviations_offset, encoding_);
  root_ = die_at(header.offset());
  read_root_attributes();
}

void Unit::read_root_attributes() {
  const auto [low_pc, addr_base, gnu_addr_base, str_offsets_base, rnglists_base, gnu_split_id] =
      root_.values(DW_AT_low_pc, DW_AT_addr_base, DW_AT_GNU_addr_base, DW_AT_str_offsets_base,
                   DW_AT_rnglists_base, DW_AT_GNU_dwo_id);
  if (gnu_split_id && !split_id_) split_id_ = gnu_split_id.number;
  if (const Unit* skeleton = file_.skeleton()) {
    // A split unit's own tables start right after their headers; its addresses stay in the binary.
    const uint64_t length_size = encoding_.offset_size == 8 ? 12 : 4;
    str_offsets_base_ = encoding_.version == 5 ? length_size + 4 : 0;
    rnglists_base_ = length_size + 8;
    addr_base_ = skeleton->addr_base_;
    base_address_ = skeleton->base_address_;
    ranges_base_ = skeleton->root_.value(DW_AT_GNU_ranges_base).number;
    return;
  }
  str_offsets_base_ = str_offsets_base.number;
  rnglists_base_ = rnglists_base.number;
  addr_base_ = addr_base ? addr_base.number : gnu_addr_base.number;
  base_address_ = address(low_pc);
}

Die Unit::die_at(uint64_t offset) {
  ByteReader reader = reader_at(entries_, offset);
  return {this, offset, &abbreviations_->at(read_uleb(reader))};
}

Die Unit::die(Value reference) {
  const auto die_in = [&](File* file) {
    return file == nullptr ? Die{} : file->unit_containing(reference.number).die_at(reference.number);
  };
  if (reference.form >= DW_FORM_ref1 && reference.form <= DW_FORM_ref_udata)
    return die_at(offset_ + reference.number);
  if (reference.form == DW_FORM_ref_addr) return die_in(&file_);
  const bool in_supplement = reference.form == DW_FORM_GNU_ref_alt || reference.form == DW_FORM_ref_sup4 ||
                             reference.form == DW_FORM_ref_sup8;
  return in_supplement ? die_in(file_.supplement()) : Die{};
}

std::string_view Unit::text(Value value) const {
  const Sections& sections = file_.sections();
  switch (value.form) {
    case DW_FORM_string:
      return {value.text, strnlen(value.text, kLongestString)};
    case DW_FORM_strp:
      return string_at(sections.str, value.number);
    case DW_FORM_line_strp:
      return string_at(sections.line_str, value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
      return file_.supplement() ? string_at(file_.supplement()->sections().str, value.number) : "";
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
      return string_at(sections.str, indexed_offset(sections.str_offsets, str_offsets_base_, value.number));
    default:
      return "";
  }
}

uint64_t Unit::indexed_offset(Bytes section, uint64_t base, uint64_t index) const {
  ByteReader reader = reader_at(section, base + index * encoding_.offset_size);
  return read_sized(reader, encoding_.offset_size);
}

uint64_t Unit::indexed_address(uint64_t index) const {
  ByteReader reader = reader_at(file_.sections().addr, addr_base_ + index * encoding_.address_size);
  return read_sized(reader, encoding_.address_size);
}

uint64_t Unit::address(Value value) const {
  return is_indexed_address(value.form) ? indexed_address(value.number) : value.number;
}

void Unit::read_ranges(Value low_pc, Value high_pc, Value ranges, std::vector<AddressRange>& out) const {
  if (ranges.form == DW_FORM_rnglistx) {
    read_range_list(rnglists_base_ + indexed_offset(file_.sections().rnglists, rnglists_base_, ranges.number),
                    out);
  } else if (ranges && encoding_.version == 5) {
    read_range_list(ranges.number, out);
  } else if (ranges) {
    read_old_range_list(ranges_base_ + ranges.number, out);
  } else if (low_pc && high_pc) {
    const uint64_t start = address(low_pc);
    const bool is_size = high_pc.form != DW_FORM_addr && !is_indexed_address(high_pc.form);
    out.push_back({start, is_size ? start + high_pc.number : address(high_pc)});
  }
}

void Unit::read_range_list(uint64_t offset, std::vector<AddressRange>& out) const {
  ByteReader reader = reader_at(file_.sections().rnglists, offset);
  const Charge charge(file_, reader);
  const auto direct = [&] { return read_sized(reader, encoding_.address_size); };
  const auto indexed = [&] { return indexed_address(read_uleb(reader)); };
  const auto add_sized = [&](uint64_t start) { out.push_back({start, start + read_uleb(reader)}); };
  for (uint64_t base = base_address_;;) {
    // clang-format off
    switch (const uint8_t kind = reader.u8()) {
      case DW_RLE_end_of_list: return;
      case DW_RLE_base_address: base = direct(); break;
      case DW_RLE_base_addressx: base = indexed(); break;
      case DW_RLE_offset_pair: out.push_back({base + read_uleb(reader), base + read_uleb(reader)}); break;
      case DW_RLE_start_end: out.push_back({direct(), direct()}); break;
      case DW_RLE_startx_endx: out.push_back({indexed(), indexed()}); break;
      case DW_RLE_start_length: add_sized(direct()); break;
      case DW_RLE_startx_length: add_sized(indexed()); break;
      default: fail("the range list at offset {} has an entry of kind {}", offset, kind);
    }
    // clang-format on
  }
}

void Unit::read_old_range_list(uint64_t offset, std::vector<AddressRange>& out) const {
  ByteReader reader = reader_at(file_.sections().ranges, offset);
  const Charge charge(file_, reader);
  const uint64_t selects_base = encoding_.address_size == 8 ? UINT64_MAX : UINT32_MAX;
  for (uint64_t base = base_address_;;) {
    const uint64_t start = read_sized(reader, encoding_.address_size);
    const uint64_t end = read_sized(reader, encoding_.address_size);
    if (start == 0 && end == 0) return;
    if (start == selects_base) {
      base = end;
    } else {
      out.push_back({base + start, base + end});
    }
  }
}

}  // namespace hotline::dwarf
