#include "base/text.h"

#include <fmt/core.h>
#include <unicode/utf8.h>

#include <cstdio>

namespace hotline {
namespace {

bool steers_terminal(UChar32 character) {
  const bool is_control = character < 0x20 || (character >= 0x7f && character < 0xa0);
  const bool reorders_text =
      (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
  return is_control || reorders_text;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  for (size_t next = 0; next < text.size();) {
    size_t start = next;
    UChar32 character = 0;  // Negative for a malformed sequence.
    U8_NEXT(bytes, next, text.size(), character);
    if (!steers_terminal(character)) {
      result.append(text, start, next - start);
      continue;
    }
    for (; start < next; ++start) result += fmt::format("\\x{:02x}", bytes[start]);
  }
  return result;
}

void say(std::string_view message) { std::fputs(("hotline: " + printable(message) + "\n").c_str(), stderr); }

}  // namespace hotline
