#pragma once

#include <string_view>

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

  // Seven bits in each byte, the lowest first, and all eight of the ninth.
  uint64_t number() {
    uint64_t value = 0;
    for (int shift = 0; shift < 56; shift += 7) {
      const uint8_t next = byte();
      value |= uint64_t{next & 0x7fU} << shift;
      if (next < 0x80) return value;
    }
    return value | uint64_t{byte()} << 56;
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

  const uint8_t* at_;
  const uint8_t* end_;
};

}  // namespace hotline::jfr
