#pragma once

#include <string>
#include <unordered_map>

#include "base/bytes.h"

namespace hotline::jvm {

// Bytes of a class file. A number that does not fit its field throws.
class Output {
 public:
  Output& u8(uint8_t value) {
    bytes_.push_back(static_cast<char>(value));
    return *this;
  }
  Output& u16(size_t value);
  Output& u32(uint32_t value) { return u16(value >> 16).u16(value & 0xffff); }
  Output& append(Bytes bytes) {
    bytes_.append(as_text(bytes));
    return *this;
  }
  Output& attribute(uint16_t name, Bytes body) { return u16(name).u32(body.size()).append(body); }
  void overwrite(size_t offset, uint32_t value, int width);

  size_t size() const { return bytes_.size(); }
  Bytes bytes() const { return as_bytes(bytes_); }
  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// Constants appended to a class's pool, so that the class's own keep their numbers.
class AddedConstants {
 public:
  explicit AddedConstants(uint16_t existing) : count_(existing) {}

  uint16_t utf8(std::string_view text);
  uint16_t class_name(std::string_view name);
  uint16_t field(std::string_view owner, std::string_view name, std::string_view descriptor);
  uint16_t method(std::string_view owner, std::string_view name, std::string_view descriptor);
  uint16_t integer(int32_t value);
  uint16_t long_integer(int64_t value);

  // With the existing ones.
  uint16_t count() const { return count_; }
  Bytes bytes() const { return bytes_.bytes(); }

 private:
  uint16_t add(Output& constant, int slots = 1);
  uint16_t member(uint8_t tag, std::string_view owner, std::string_view name, std::string_view descriptor);

  uint16_t count_;
  Output bytes_;
  std::unordered_map<std::string, uint16_t> known_;
};

}  // namespace hotline::jvm
