#pragma once

#include <algorithm>
#include <bit>
#include <type_traits>

#include "base/bytes.h"
#include "base/error.h"

namespace hotline {

// Input ended where more was promised.
class EndOfData : public Error {
 public:
  using Error::Error;
};

// Reads untrusted bytes in order, and throws EndOfData rather than pass their end.
class ByteReader {
 public:
  // `base_offset` is where `bytes` lie in their file, for offset() and messages.
  explicit ByteReader(Bytes bytes, std::endian order = std::endian::little, uint64_t base_offset = 0)
      : bytes_(bytes), order_(order), base_offset_(base_offset) {}

  uint64_t offset() const { return base_offset_ + position_; }
  size_t remaining() const { return bytes_.size() - position_; }
  bool at_end() const { return remaining() == 0; }
  Bytes rest() const { return bytes_.subspan(position_); }

  Bytes take(uint64_t size) {
    if (size > remaining()) [[unlikely]] {
      throw_end(size);
    }
    position_ += size;
    return bytes_.subspan(position_ - size, size);
  }
  void skip(uint64_t size) { take(size); }

  // Takes `count` elements without overflowing on an absurd count.
  Bytes take_array(uint64_t count, uint64_t element_size) {
    uint64_t size = 0;
    return take(__builtin_mul_overflow(count, element_size, &size) ? UINT64_MAX : size);
  }

  // A reader over the next `size` bytes, which this one skips.
  ByteReader sub_reader(uint64_t size) {
    const uint64_t start = offset();
    return ByteReader(take(size), order_, start);
  }

  // Integers follow the reader's byte order; a structure is copied as it lies.
  template <typename T>
  T read() {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    std::memcpy(&value, take(sizeof(T)).data(), sizeof(T));
    if (std::is_integral_v<T> && order_ != std::endian::native) {
      auto* first = reinterpret_cast<uint8_t*>(&value);
      std::reverse(first, first + sizeof(T));
    }
    return value;
  }
  uint8_t u8() { return read<uint8_t>(); }
  uint16_t u16() { return read<uint16_t>(); }
  uint32_t u32() { return read<uint32_t>(); }
  uint64_t u64() { return read<uint64_t>(); }

  // Text up to a zero byte, which is consumed.
  std::string_view c_string() {
    const size_t length = std::min(as_text(rest()).find('\0'), remaining());
    return as_text(take(length + 1).first(length));
  }

 private:
  [[noreturn]] void throw_end(uint64_t wanted) const;

  Bytes bytes_;
  std::endian order_;
  uint64_t base_offset_;
  size_t position_ = 0;
};

}  // namespace hotline
