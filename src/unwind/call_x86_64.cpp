#include "unwind/call_x86_64.h"

namespace hotline {
namespace {

// The length that `ff /2` has with this operand; 0 if `code` begins with something else.
size_t indirect_call_length(Bytes code) {
  if (code[0] != 0xff || (code[1] >> 3 & 7) != 2) return 0;
  const int mode = code[1] >> 6;
  if (mode == 3) return 2;
  const bool has_index_byte = (code[1] & 7) == 4;
  const size_t length = has_index_byte ? 3 : 2;
  if (length > code.size()) return 0;
  const bool has_no_base = mode == 0 && (code[length - 1] & 7) == 5;
  return length + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

}  // namespace

bool ends_with_call(std::span<const uint8_t, kLongestCall> code) {
  if (code.last<5>().front() == 0xe8) return true;
  for (size_t length = 2; length <= kLongestCall; ++length) {
    if (indirect_call_length(code.last(length)) == length) return true;
  }
  return false;
}

}  // namespace hotline
