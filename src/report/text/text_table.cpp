#include "report/text/text_table.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/text.h"

namespace hotline {
namespace {

constexpr std::string_view kArrow = " → ";
constexpr size_t kArrowWidth = 3;
constexpr size_t kColumnGap = 2;
constexpr size_t kNarrowestColumn = 4;
constexpr size_t kWidestColumn = 60;

size_t width_of_all(const std::vector<size_t>& widths) {
  size_t sum = 0;
  for (const size_t width : widths) sum += width == 0 ? 0 : width + kColumnGap;
  return std::max(sum, kColumnGap) - kColumnGap;
}

Cut cut_for(TextTable::Kind kind) {
  if (kind == TextTable::Kind::name) return Cut::middle;
  return kind == TextTable::Kind::path ? Cut::start : Cut::end;
}

size_t width_of(const TextTable::Cell& cell) {
  return display_width(cell.prefix) + display_width(cell.text) + display_width(cell.suffix) +
         (cell.callee.empty() ? 0 : kArrowWidth + display_width(cell.callee));
}

// Inside one, nothing is markup but the bar that ends a table's cell.
std::string code_span(const std::string& text) {
  constexpr size_t kLongestName = 100;
  if (text.empty()) return {};
  const std::string shorter = shorten(text, kLongestName, Cut::middle);
  std::string fence = "`";
  while (shorter.find(fence) != std::string::npos) fence += '`';
  const char* gap = fence.size() > 1 ? " " : "";
  return fence + gap + absl::StrReplaceAll(shorter, {{"\\|", "\\ \\|"}, {"|", "\\|"}}) + gap + fence;
}

TextTable::Cell shortened(const TextTable::Cell& cell, size_t room, Cut cut) {
  TextTable::Cell shorter{.style = cell.style, .prefix = shorten(cell.prefix, room, Cut::start)};
  room -= display_width(shorter.prefix);
  shorter.suffix = shorten(cell.suffix, room - std::min(display_width(cell.text), room / 2), Cut::end);
  room -= display_width(shorter.suffix);
  if (!cell.callee.empty() && room > 2 * kArrowWidth) {
    room -= kArrowWidth;
    shorter.callee = shorten(cell.callee, room - display_width(shorten(cell.text, room / 2, cut)), cut);
    room -= display_width(shorter.callee);
  }
  shorter.text = shorten(cell.text, room, cut);
  return shorter;
}

}  // namespace

TextTable::TextTable(const std::vector<Column>& columns) {
  std::vector<Cell> titles;
  for (const Column& column : columns) {
    kinds_.push_back(column.kind);
    titles.push_back({column.title, Style::faint});
  }
  add(std::move(titles));
}

void TextTable::add(std::vector<Cell> cells, std::string_view beneath) {
  cells.resize(kinds_.size());
  for (Cell& cell : cells) {
    for (std::string* part : {&cell.text, &cell.prefix, &cell.suffix, &cell.callee}) {
      if (!std::ranges::all_of(*part, absl::ascii_isprint)) *part = printable(*part);
    }
  }
  lines_.push_back({std::move(cells), printable(beneath)});
}

std::vector<size_t> TextTable::natural_widths() const {
  std::vector<size_t> widths(kinds_.size());
  for (size_t column = 0; column < widths.size(); ++column) {
    for (size_t line = lines_.size(); line-- > 0 && (line > 0 || widths[column] > 0);) {
      const Cell& cell = lines_[line].cells[column];
      widths[column] = std::max(widths[column], width_of(cell));
    }
  }
  return widths;
}

bool TextTable::fits(const Terminal& terminal) const {
  return width_of_all(natural_widths()) <= terminal.columns;
}

std::vector<size_t> TextTable::fitted_widths(size_t room) const {
  std::vector<size_t> widths = natural_widths();
  for (size_t& width : widths) width = std::min(width, room);
  // A path ends with what matters, so it gives way sooner than a name of the same width.
  const auto slack = [&](size_t column) -> size_t {
    if (kinds_[column] == Kind::number || widths[column] <= kNarrowestColumn) return 0;
    return widths[column] * (kinds_[column] == Kind::path ? 3 : 2);
  };
  while (width_of_all(widths) > room) {
    size_t widest = 0;
    for (size_t column = 1; column < widths.size(); ++column) {
      if (slack(column) > slack(widest)) widest = column;
    }
    if (slack(widest) == 0) break;
    --widths[widest];
  }
  return widths;
}

std::string TextTable::render_line(const Line& line, const std::vector<size_t>& widths,
                                   const Terminal& terminal) const {
  std::string text;
  size_t indent = 0;
  for (size_t column = 0; column < widths.size(); ++column) {
    if (widths[column] == 0) continue;
    const bool is_number = kinds_[column] == Kind::number;
    std::optional<Cell> shorter;
    if (width_of(line.cells[column]) > widths[column]) {
      shorter = shortened(line.cells[column], widths[column], cut_for(kinds_[column]));
    }
    const Cell& cell = shorter ? *shorter : line.cells[column];
    // With unlimited room, one very long name does not push the next column of every row out of sight.
    const size_t overhang = terminal.columns == Terminal::kUnlimited
                                ? std::max(widths[column], kWidestColumn) - kWidestColumn
                                : 0;
    const size_t padding = std::max(widths[column] - width_of(cell), overhang) - overhang;
    text.append(is_number ? padding : 0, ' ');
    text += terminal.paint(Style::faint, cell.prefix);
    text += terminal.paint(cell.style, cell.text);
    if (!cell.callee.empty()) text += terminal.paint(Style::faint, kArrow) + cell.callee;
    text += terminal.paint(Style::faint, cell.suffix);
    text.append((is_number ? 0 : padding) + kColumnGap, ' ');
    if (is_number) indent += widths[column] + kColumnGap;
  }
  text.erase(text.find_last_not_of(' ') + 1);
  if (line.beneath.empty()) return std::move(text) + '\n';
  indent = std::min(indent + kColumnGap, terminal.columns / 2);
  return fmt::format("{}\n{:{}}{}\n", text, "", indent,
                     shorten(line.beneath, terminal.columns - indent, Cut::end));
}

std::string TextTable::render_markdown() const {
  const std::vector<size_t> widths = natural_widths();
  std::string text;
  std::string rule;
  for (const Line& line : lines_) {
    for (size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      const Cell& cell = line.cells[column];
      const bool is_number = kinds_[column] == Kind::number;
      if (&line == lines_.data()) rule += is_number ? "|--:" : "|:--";
      text += "| " + (is_number || &line == lines_.data() ? markdown_text(cell.text) : code_span(cell.text));
      if (!cell.callee.empty()) text += std::string(kArrow) + code_span(cell.callee);
      text += markdown_text(cell.suffix) + " ";
    }
    text += "|\n" + (rule.empty() ? "" : std::exchange(rule, "") + "|\n");
  }
  return text + "\n";
}

std::string TextTable::render(const Terminal& terminal) const {
  if (lines_.size() == 1) return {};
  if (terminal.markdown) return render_markdown();
  const std::vector<size_t> widths = fitted_widths(terminal.columns);
  std::string text;
  for (const Line& line : lines_) text += render_line(line, widths, terminal);
  return text;
}

std::string percent(int64_t part, int64_t whole) {
  const double share = whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
  if (share > 0 && share < 0.05) return "<0.1%";
  return fmt::format("{:.1f}%", part < whole ? std::min(share, 99.9) : share);
}

TextTable::Cell share_cell(int64_t part, int64_t whole) {
  if (part == 0) return {};
  const double share = std::abs(static_cast<double>(part) / static_cast<double>(whole));
  return {percent(part, whole), share >= 0.1 ? Style::hot : share >= 0.02 ? Style::warm : Style::plain};
}

}  // namespace hotline
