#pragma once

#include <string>

#include "base/bytes.h"

namespace hotline {

inline constexpr std::string_view kByteOrderMark = "\ufeff";

// UTF-8 for text that starts with a byte-order mark. Other text is left alone; `storage` may hold the result.
std::string_view decoded_text(Bytes bytes, std::string& storage);

// Part of a URL, with each %XX as its byte.
std::string percent_decoded(std::string_view text);

}  // namespace hotline
