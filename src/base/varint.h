#pragma once

#include <bit>
#include <cstdint>

// Numbers stored seven bits to a byte, the lowest first, with the high bit set in all but the last byte.
// Their lengths follow no pattern, so these take eight bytes at once, without a branch on each.

namespace hotline::varint {

inline constexpr uint64_t kHighBits = 0x8080808080808080;

// The high bit of each byte of `word` in which a number ends.
inline uint64_t last_bytes(uint64_t word) { return ~word & kHighBits; }
inline size_t count_ending(uint64_t word) { return (last_bytes(word) >> 7) * 0x0101010101010101 >> 56; }

// Of the number that `word` starts with, which must end within it.
inline size_t first_length(uint64_t word) { return std::countr_zero(last_bytes(word)) / 8 + 1; }
[[gnu::always_inline]] inline uint64_t first_value(uint64_t word) {
  word &= last_bytes(word) ^ (last_bytes(word) - 1);
  word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
  word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
  return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
}

}  // namespace hotline::varint
