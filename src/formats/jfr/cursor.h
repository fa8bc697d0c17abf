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
      if (count >= kBlock && remaining() >= kBlock && skip_block(count)) continue;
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
  static constexpr size_t kBlock = 32;

  [[noreturn]] static void fail_short() { fail("an event is shorter than what it holds"); }

  // Near the end, one in which no number ends.
  uint64_t next_word() const {
    uint64_t word = varint::kHighBits;
    if (remaining() >= sizeof word) std::memcpy(&word, at_, sizeof word);
    return word;
  }

  // The same for several words, none of which waits for the one before. False if a number has nine bytes.
  bool skip_block(size_t& count) {
    uint64_t goes_on = 0;  // The high bit of each byte.
    size_t ending = 0;
#pragma GCC unroll 4
    for (size_t start = 0; start < kBlock; start += sizeof(uint64_t)) {
      uint64_t word = 0;
      std::memcpy(&word, at_ + start, sizeof word);
      goes_on |= (word & varint::kHighBits) * 0x0002040810204081 >> 56 << start;
      ending += varint::count_ending(word);
    }
    uint64_t long_runs = goes_on;
    for (const int length : {1, 2, 4}) long_runs &= long_runs >> length;
    if (long_runs != 0) return false;
    at_ += kBlock - std::countl_one(static_cast<uint32_t>(goes_on));
    count -= ending;
    return true;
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
