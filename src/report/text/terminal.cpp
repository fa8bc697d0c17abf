#include "report/text/terminal.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>
#include <re2/re2.h>
#include <sys/ioctl.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "base/text.h"

namespace hotline {
namespace {

constexpr std::string_view kEllipsis = "…";
constexpr size_t kMinColumns = 40;

bool is_ascii(std::string_view text) {
  uint64_t bits = 0;
  for (uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    bits |= word;
  }
  for (const char each : text) bits |= static_cast<uint8_t>(each);
  return (bits & 0x8080808080808080) == 0;
}

// Moves `position` past one character.
size_t next_width(std::string_view text, size_t& position) {
  UChar32 character = 0;
  U8_NEXT(reinterpret_cast<const uint8_t*>(text.data()), position, text.size(), character);
  if (character < 0x300) return 1;
  if (u_charType(character) == U_NON_SPACING_MARK || u_charType(character) == U_FORMAT_CHAR) return 0;
  const int32_t east_asian = u_getIntPropertyValue(character, UCHAR_EAST_ASIAN_WIDTH);
  return east_asian == U_EA_WIDE || east_asian == U_EA_FULLWIDTH ? 2 : 1;
}

std::string_view first_columns(std::string_view text, size_t width) {
  size_t used = 0;
  for (size_t position = 0; position < text.size();) {
    const size_t start = position;
    used += next_width(text, position);
    if (used > width) return text.substr(0, start);
  }
  return text;
}

std::string_view last_columns(std::string_view text, size_t width) {
  size_t position = 0;
  for (size_t left = display_width(text); left > width;) left -= next_width(text, position);
  return text.substr(position);
}

// Empties the brackets that lie `level` deep. A name such as operator<, where they do not pair up, stays.
std::string empty_brackets(std::string_view name, char open, char close, int level) {
  std::string result;
  if (name.find(".<") != std::string_view::npos && open == '<')
    return std::string(name);  // As in "A.<init>".
  int depth = 0;
  for (const char each : name) {
    if (each == close) --depth;
    if (depth < 0) break;
    if (depth < level) {
      result += each;
    } else if (!result.ends_with(kEllipsis)) {
      result += kEllipsis;
    }
    if (each == open) ++depth;
  }
  return depth == 0 ? result : std::string(name);
}

// "java.util.HashMap.get(…)" becomes "…HashMap.get(…)".
std::string without_packages(std::string name) {
  static const RE2 packages(R"(^(?:[\w/]+(?:\.|\\|::))+([\w$]+(?:<[^<>]*>)?(?:\.|::)))");
  RE2::Replace(&name, packages, R"(…\1)");
  return name;
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

Terminal Terminal::of(std::FILE* out) {
  Terminal terminal;
  winsize size{};
  terminal.is_screen = ioctl(fileno(out), TIOCGWINSZ, &size) == 0;
  uint32_t columns = 0;
  if (size.ws_col > 0) {
    terminal.columns = size.ws_col;
    terminal.rows = size.ws_row;
  } else if (absl::SimpleAtoi(std::string(variable("COLUMNS")), &columns) && columns > 0) {
    terminal.columns = columns;
  }
  terminal.columns = std::max(terminal.columns, kMinColumns);
  terminal.colour = terminal.is_screen && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  return terminal;
}

std::string Terminal::paint(Style style, std::string_view text) const {
  static constexpr std::array kCodes{"", "1", "2", "1;31", "33", "1;34"};
  if (!colour || style == Style::plain || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(style)], text);
}

size_t display_width(std::string_view text) {
  if (is_ascii(text)) return text.size();
  size_t width = 0;
  for (size_t position = 0; position < text.size();) width += next_width(text, position);
  return width;
}

std::string shorten(std::string_view text, size_t width, Cut cut) {
  std::string shorter(text);
  for (int level = 3; cut == Cut::middle && level >= 0 && display_width(shorter) > width; --level) {
    shorter = level > 0 ? empty_brackets(shorter, '<', '>', level) : empty_brackets(shorter, '(', ')', 1);
  }
  if (cut == Cut::middle && display_width(shorter) > width) shorter = without_packages(shorter);
  if (display_width(shorter) <= width) return shorter;
  if (width == 0) return {};
  const size_t head = cut == Cut::start ? 0 : cut == Cut::end ? width - 1 : (width - 1) * 2 / 5;
  return fmt::format("{}{}{}", first_columns(shorter, head), kEllipsis,
                     last_columns(shorter, width - 1 - head));
}

std::string wrap(std::string_view text, size_t width) {
  std::string lines;
  for (std::string_view indent; !text.empty(); indent = "  ") {
    size_t end = first_columns(text, width - indent.size()).size();
    if (const size_t space = text.rfind(' ', end); end < text.size() && space != std::string::npos) {
      end = space;
    }
    lines += fmt::format("{}{}\n", indent, text.substr(0, end));
    text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  }
  return lines;
}

std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char each : text) {
    if (std::string_view("\\`*_[]<>|&~#!$").find(each) != std::string_view::npos) escaped += '\\';
    escaped += each;
    if (each == '@') escaped += "&#8203;";
  }
  return escaped;
}

std::string paragraph(std::string_view text, Style style, const Terminal& terminal) {
  if (terminal.markdown)
    return fmt::format("{0}{1}{0}\n\n", style == Style::bold ? "**" : "", markdown_text(printable(text)));
  std::string lines = wrap(printable(text), terminal.columns);
  if (!lines.empty()) lines.pop_back();
  return terminal.paint(style, lines) + "\n";
}

}  // namespace hotline
