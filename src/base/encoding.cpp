#include "base/encoding.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "base/error.h"

#include <charconv>

namespace hotline {

std::string_view decoded_text(Bytes bytes, std::string& storage) {
  constexpr size_t kLargestConvertedFile = size_t{1} << 30;
  const std::string_view raw = as_text(bytes);
  UErrorCode status = U_ZERO_ERROR;
  const char* encoding =
      ucnv_detectUnicodeSignature(raw.data(), std::min<size_t>(raw.size(), 8), nullptr, &status);
  if (encoding == nullptr) return raw;
  if (raw.starts_with(kByteOrderMark)) return raw.substr(kByteOrderMark.size());
  if (raw.size() > kLargestConvertedFile) fail("{} text is limited to 1 GiB; save it as UTF-8", encoding);
  const std::string_view text =
      icu::UnicodeString(raw.data(), static_cast<int32_t>(raw.size()), encoding).toUTF8String(storage);
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (; !text.empty(); text.remove_prefix(1)) {
    uint8_t byte = text[0];
    uint8_t escaped = 0;
    if (byte == '%' && text.size() > 2 &&
        std::from_chars(&text[1], &text[2] + 1, escaped, 16).ptr == &text[2] + 1) {
      byte = escaped;
      text.remove_prefix(2);
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

}  // namespace hotline
