#pragma once

#include "base/bytes.h"

namespace hotline {

// Without prefixes, which change nothing after them.
inline constexpr size_t kLongestCall = 7;

// Whether `code` ends with a call, so that the address after it can be a return address.
bool ends_with_call(std::span<const uint8_t, kLongestCall> code);

}  // namespace hotline
