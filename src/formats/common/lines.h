#pragma once

#include <algorithm>
#include <string_view>

#include "base/encoding.h"

namespace hotline {

// How much of a text is looked at to tell its format.
inline constexpr size_t kBytesThatDecide = size_t{1} << 20;

constexpr bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Removes the first word from `text`, with the blanks before it.
inline std::string_view take_word(std::string_view& text) {
  const char* start = std::find_if_not(text.begin(), text.end(), is_blank);
  const char* end = std::find_if(start, text.end(), is_blank);
  text = {end, text.end()};
  return {start, end};
}

// Calls `visit(line, number)` for each line. Lines end in LF, CRLF or CR.
template <typename Visit>
void for_each_raw_line(std::string_view text, Visit&& visit) {
  size_t number = 0;
  for (size_t start = 0, feed = text.find('\n'), carriage = text.find('\r'); start < text.size();) {
    if (feed < start) feed = text.find('\n', start);
    if (carriage < start) carriage = text.find('\r', start);
    std::string_view line = text.substr(start, std::min(feed, carriage) - start);
    start += line.size() + (carriage < feed && feed == carriage + 1 ? 2 : 1);
    // Files that were joined with `cat` have a mark in mid-text too.
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    visit(line, ++number);
  }
}

// The same for each line that is not blank, without the blanks around it.
template <typename Visit>
void for_each_line(std::string_view text, Visit&& visit) {
  for_each_raw_line(text, [&](std::string_view line, size_t number) {
    if (line = trimmed(line); !line.empty()) visit(line, number);
  });
}

// The start of a file as UTF-8, which `storage` may hold. Empty if it is no text.
inline std::string_view text_that_decides(Bytes bytes, std::string& storage) {
  const std::string_view text = decoded_text(bytes.first(std::min(bytes.size(), kBytesThatDecide)), storage);
  return text.substr(0, 256).find('\0') == std::string_view::npos ? text : "";
}

}  // namespace hotline
