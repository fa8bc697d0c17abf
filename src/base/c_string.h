#pragma once

#include <algorithm>

#include "base/bytes.h"

namespace hotline {

// The text from `offset` up to a zero byte, or to the end if there is none. Empty if `offset` is outside.
inline std::string_view c_string_in(Bytes bytes, uint64_t offset = 0) {
  const std::string_view rest = as_text(bytes).substr(std::min<uint64_t>(offset, bytes.size()));
  return rest.substr(0, rest.find('\0'));
}

}  // namespace hotline
