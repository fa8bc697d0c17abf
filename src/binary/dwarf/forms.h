#pragma once

#include <optional>

#include "base/byte_reader.h"

// How DWARF encodes single values: DWARF 5, sections 7.4 to 7.6.

namespace hotline::dwarf {

struct Encoding {
  uint16_t version = 0;
  uint8_t address_size = 0;
  uint8_t offset_size = 0;
};

// An attribute's value before its unit gives it meaning. False if the attribute is absent.
struct Value {
  uint32_t form = 0;
  uint64_t number = 0;
  const char* text = nullptr;  // Of DW_FORM_string.

  explicit operator bool() const { return form != 0; }
};

uint64_t read_long_leb(ByteReader& reader, uint8_t first, bool is_signed);

inline uint64_t read_uleb(ByteReader& reader) {
  const uint8_t first = reader.u8();
  return first < 0x80 ? first : read_long_leb(reader, first, false);
}

inline int64_t read_sleb(ByteReader& reader) {
  const uint8_t first = reader.u8();
  return first < 0x80 ? (first ^ 0x40) - 0x40 : static_cast<int64_t>(read_long_leb(reader, first, true));
}

// A number of up to 8 bytes.
uint64_t read_sized(ByteReader& reader, size_t size);

// A reader whose offset() counts from the start of `section`.
inline ByteReader reader_at(Bytes section, uint64_t offset) {
  ByteReader reader(section);
  reader.skip(offset);
  return reader;
}

// Takes a table that starts with its length, which also tells the size of its offsets.
ByteReader read_table(ByteReader& reader, Encoding& encoding);

// Nothing for a form whose size varies.
std::optional<uint8_t> fixed_size(uint32_t form, Encoding encoding);

Value read_value(ByteReader& reader, uint32_t form, Encoding encoding);

}  // namespace hotline::dwarf
