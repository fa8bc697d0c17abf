#pragma once

#include <cstring>
#include <protozero/varint.hpp>
#include <string_view>

#include "base/varint.h"

namespace hotline::recording {

// Packed varints, one for each row. Reading past the end throws as protozero does.
class Column {
 public:
  explicit Column(std::string_view bytes) : next_(bytes.data()), end_(next_ + bytes.size()) {}

  size_t size() const {
    size_t count = 0;
    Column rest = *this;
    for (; rest.bytes_left() >= sizeof(uint64_t); rest.next_ += sizeof(uint64_t))
      count += varint::count_ending(rest.word());
    for (; !rest.at_end(); ++rest.next_) count += (*rest.next_ & 0x80) == 0 ? 1 : 0;
    return count;
  }
  size_t bytes_left() const { return end_ - next_; }
  bool at_end() const { return next_ == end_; }

  // The quicker way where nearly all numbers take one byte.
  [[gnu::always_inline]] uint64_t take_short() {
    return next_ != end_ && (*next_ & 0x80) == 0 ? *next_++ : take_by_bytes();
  }

  [[gnu::always_inline]] uint64_t take() {
    const uint64_t bytes = bytes_left() >= sizeof bytes ? word() : varint::kHighBits;
    if (varint::last_bytes(bytes) == 0) [[unlikely]] {
      return take_by_bytes();
    }
    next_ += varint::first_length(bytes);
    return varint::first_value(bytes);
  }

 private:
  uint64_t word() const {
    uint64_t bytes = 0;
    std::memcpy(&bytes, next_, sizeof bytes);
    return bytes;
  }

  // On a copy, so that next_ can stay in a register.
  uint64_t take_by_bytes() {
    const char* next = next_;
    const uint64_t value = protozero::decode_varint(&next, end_);
    next_ = next;
    return value;
  }

  const char* next_;
  const char* end_;
};

}  // namespace hotline::recording
