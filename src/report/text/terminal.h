#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace hotline {

enum class Style { plain, bold, faint, hot, warm, cool };

// The room that a report has, and whether it may use colour.
struct Terminal {
  static constexpr size_t kUnlimited = 1 << 30;

  // What is no terminal gets $COLUMNS or the defaults below, and no colour.
  static Terminal of(std::FILE* out);

  std::string paint(Style style, std::string_view text) const;

  size_t columns = 100;
  size_t rows = 48;
  bool is_screen = false;
  bool colour = false;
  bool markdown = false;  // Tables and paragraphs are written as that.
};

// The functions below take text that is already printable().

size_t display_width(std::string_view text);

enum class Cut { start, middle, end };
// At most `width` columns of `text`. Cut::middle gives up template arguments and parameters first, then
// packages.
std::string shorten(std::string_view text, size_t width, Cut cut);

// Breaks at spaces; every line ends with a newline, and all but the first are indented.
std::string wrap(std::string_view text, size_t width);

// So that Markdown shows it as it is, and mentions nobody.
std::string markdown_text(std::string_view text);

// Any text, made printable, wrapped and painted.
std::string paragraph(std::string_view text, Style style, const Terminal& terminal);

}  // namespace hotline
