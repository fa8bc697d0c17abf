#pragma once

#include <bit>
#include <cstring>

#include "base/bytes.h"
#include "base/error.h"
#include "base/varint.h"

namespace hotline::jfr {

// Reads JFR's compressed integers from untrusted bytes. It is most of a file, so it is kept to two pointers.
class Cursor {
 public:
  explicit Cursor(Bytes bytes) : at_(bytes.data()), end_(at_ + bytes.size()) {}

  const uint8_t* position() const { return at_; }
  size_t remaining() const { return end_ - at_; }

  uint8_t byte() {
    if (at_ == end_) [[unlikely]] {
      fail_short();
    }
    return *at_++;
  }

  // A varint whose ninth byte has eight bits.
  [[gnu::always_inline]] uint64_t number() {
    const uint64_t word = next_word();
    if (varint::last_bytes(word) == 0) [[unlikely]] {
      return number_by_bytes();
    }
    at_ += varint::first_length(word);
    return varint::first_value(word);
  }

  // Takes all that end within the next eight bytes at once.
  void skip_numbers(size_t count) {
    while (count > 0) {
      const uint64_t word = next_word();
      const size_t ending = varint::count_ending(word);
      if (ending == 0 || ending > count) {
        number();
        --count;
      } else {
        at_ += 8 - std::countl_zero(varint::last_bytes(word)) / 8;
        count -= ending;
      }
    }
  }

  // Of things that take at least a byte each.
  size_t count() {
    const uint64_t value = number();
    if (value > remaining()) fail_short();
    return value;
  }

  Bytes take(uint64_t size) {
    if (size > remaining()) fail_short();
    at_ += size;
    return {at_ - size, size};
  }

 private:
  [[noreturn]] static void fail_short() { fail("an event is shorter than what it holds"); }

  // Near the end, one in which no number ends.
  uint64_t next_word() const {
    uint64_t word = varint::kHighBits;
    if (remaining() >= sizeof word) std::memcpy(&word, at_, sizeof word);
    return word;
  }

  uint64_t number_by_bytes() {
    uint64_t value = 0;
    for (int shift = 0; shift < 56; shift += 7) {
      const uint8_t next = byte();
      value |= uint64_t{next & 0x7fU} << shift;
      if (next < 0x80) return value;
    }
    return value | uint64_t{byte()} << 56;
  }

  const uint8_t* at_;
  const uint8_t* end_;
};

}  // namespace hotline::jfr
