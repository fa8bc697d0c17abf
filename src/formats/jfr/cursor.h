#pragma once

#include <bit>
#include <cstring>

#include "base/bytes.h"
#include "base/error.h"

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

  // Seven bits in each byte, the lowest first, and all eight of the ninth. Their lengths follow no pattern,
  // so up to eight bytes are taken without a branch on each.
  [[gnu::always_inline]] uint64_t number() {
    uint64_t word = next_word();
    const uint64_t last_bytes = ~word & kHighBits;
    if (last_bytes == 0) [[unlikely]] {
      return number_by_bytes();
    }
    at_ += std::countr_zero(last_bytes) / 8 + 1;
    word &= last_bytes ^ (last_bytes - 1);
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
  }

  // Takes all that end within the next eight bytes at once.
  void skip_numbers(size_t count) {
    while (count > 0) {
      const uint64_t last_bytes = ~next_word() & kHighBits;
      const uint64_t ending = (last_bytes >> 7) * 0x0101010101010101 >> 56;
      if (ending == 0 || ending > count) {
        number();
        --count;
      } else {
        at_ += 8 - std::countl_zero(last_bytes) / 8;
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
  static constexpr uint64_t kHighBits = 0x8080808080808080;

  [[noreturn]] static void fail_short() { fail("an event is shorter than what it holds"); }

  // Near the end, one in which no number ends.
  uint64_t next_word() const {
    uint64_t word = kHighBits;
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
