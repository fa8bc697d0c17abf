#include "binary/dwarf/forms.h"

#include <dwarf.h>

namespace hotline::dwarf {

uint64_t read_long_leb(ByteReader& reader, uint8_t first, bool is_signed) {
  constexpr unsigned kMostBits = 7 * 20;  // 128-bit constants, of which we keep the low half.
  uint64_t value = first & 0x7f;
  for (unsigned shift = 7; shift < kMostBits; shift += 7) {
    const uint8_t byte = reader.u8();
    if (shift < 64) value |= uint64_t{byte & 0x7fU} << shift;
    if (byte >= 0x80) continue;
    return is_signed && (byte & 0x40) != 0 && shift + 7 < 64 ? value | ~uint64_t{0} << (shift + 7) : value;
  }
  fail("a number at offset {} does not end", reader.offset());
}

uint64_t read_sized(ByteReader& reader, size_t size) {
  if (size == 4) return reader.u32();
  if (size == 8) return reader.u64();
  const Bytes bytes = reader.take(size);
  uint64_t value = 0;
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) value = value << 8 | *byte;
  return value;
}

ByteReader read_table(ByteReader& reader, Encoding& encoding) {
  const uint32_t length = reader.u32();
  encoding.offset_size = length == UINT32_MAX ? 8 : 4;
  return reader.sub_reader(length == UINT32_MAX ? reader.u64() : length);
}

std::optional<uint8_t> fixed_size(uint32_t form, Encoding encoding) {
  // clang-format off
  switch (form) {
    case DW_FORM_flag_present: case DW_FORM_implicit_const:
      return 0;
    case DW_FORM_data1: case DW_FORM_ref1: case DW_FORM_strx1: case DW_FORM_addrx1: case DW_FORM_flag:
      return 1;
    case DW_FORM_data2: case DW_FORM_ref2: case DW_FORM_strx2: case DW_FORM_addrx2:
      return 2;
    case DW_FORM_strx3: case DW_FORM_addrx3:
      return 3;
    case DW_FORM_data4: case DW_FORM_ref4: case DW_FORM_strx4: case DW_FORM_addrx4: case DW_FORM_ref_sup4:
      return 4;
    case DW_FORM_data8: case DW_FORM_ref8: case DW_FORM_ref_sig8: case DW_FORM_ref_sup8:
      return 8;
    case DW_FORM_data16:
      return 16;
    case DW_FORM_addr:
      return encoding.address_size;
    case DW_FORM_ref_addr:
      return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
    case DW_FORM_sec_offset: case DW_FORM_strp: case DW_FORM_line_strp: case DW_FORM_strp_sup:
    case DW_FORM_GNU_ref_alt: case DW_FORM_GNU_strp_alt:
      return encoding.offset_size;
    default:
      return std::nullopt;
  }
  // clang-format on
}

Value read_value(ByteReader& reader, uint32_t form, Encoding encoding) {
  if (form == DW_FORM_indirect) form = read_uleb(reader);
  if (form == DW_FORM_flag_present) return {form, 1};
  if (const auto size = fixed_size(form, encoding)) return {form, read_sized(reader, *size)};
  // clang-format off
  switch (form) {
    case DW_FORM_udata: case DW_FORM_ref_udata: case DW_FORM_strx: case DW_FORM_addrx: case DW_FORM_loclistx:
    case DW_FORM_rnglistx: case DW_FORM_GNU_addr_index: case DW_FORM_GNU_str_index:
      return {form, read_uleb(reader)};
    case DW_FORM_sdata: return {form, static_cast<uint64_t>(read_sleb(reader))};
    case DW_FORM_string: return {form, 0, reader.c_string().data()};
    case DW_FORM_block1: reader.skip(reader.u8()); return {form};
    case DW_FORM_block2: reader.skip(reader.u16()); return {form};
    case DW_FORM_block4: reader.skip(reader.u32()); return {form};
    case DW_FORM_block: case DW_FORM_exprloc: reader.skip(read_uleb(reader)); return {form};
    default: fail("the form {:#x} at offset {} is unknown", form, reader.offset());
  }
  // clang-format on
}

}  // namespace hotline::dwarf
