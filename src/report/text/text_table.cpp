#include "report/text/text_table.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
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

template <typename Measure>
size_t extent_of(const TextTable::Cell& cell, Measure measure) {
  const auto of = [&](const std::string& part) -> size_t { return part.empty() ? 0 : measure(part); };
  return of(cell.prefix) + of(cell.text) + of(cell.suffix) + of(cell.callee) +
         (cell.callee.empty() ? 0 : kArrowWidth);
}

size_t width_of(const TextTable::Cell& cell) { return extent_of(cell, display_width); }
size_t size_of(const TextTable::Cell& cell) {
  return extent_of(cell, [](const std::string& part) { return part.size(); });
}

std::vector<const TextTable::Cell*> addresses_of(const std::vector<TextTable::Cell>& cells) {
  std::vector<const TextTable::Cell*> addresses;
  addresses.reserve(cells.size());
  for (const TextTable::Cell& cell : cells) addresses.push_back(&cell);
  return addresses;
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

std::vector<size_t> TextTable::natural_widths(size_t count,
                                              const std::function<Cells(size_t)>& line_at) const {
  std::vector<size_t> widths(kinds_.size());
  for (size_t line = 0; line < count; ++line) {
    const Cells cells = line_at(line);
    for (size_t column = 0; column < widths.size(); ++column) {
      // No character has more columns than bytes, so most cells need not be read.
      if (size_of(*cells[column]) > widths[column])
        widths[column] = std::max(widths[column], width_of(*cells[column]));
    }
  }
  for (size_t column = 0; column < widths.size(); ++column) {
    if (widths[column] > 0) widths[column] = std::max(widths[column], width_of(lines_[0].cells[column]));
  }
  return widths;
}

std::vector<size_t> TextTable::natural_widths() const {
  std::vector<const Cell*> cells;
  return natural_widths(lines_.size() - 1,
                        [&](size_t line) -> Cells { return cells = addresses_of(lines_[line + 1].cells); });
}

bool TextTable::fits(const Terminal& terminal) const {
  return width_of_all(natural_widths()) <= terminal.columns;
}

std::vector<size_t> TextTable::fitted(std::vector<size_t> widths, size_t room) const {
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

void TextTable::append_line(std::string& text, Cells cells, std::string_view beneath,
                            const std::vector<size_t>& widths, const Terminal& terminal) const {
  size_t indent = 0;
  size_t spaces = 0;  // They are written only if something follows.
  const auto append = [&](Style style, const std::string& part) {
    if (part.empty()) return;
    if (spaces != 0) text.append(std::exchange(spaces, 0), ' ');
    terminal.colour ? text += terminal.paint(style, part) : text += part;
  };
  for (size_t column = 0; column < widths.size(); ++column) {
    if (widths[column] == 0) continue;
    const bool is_number = kinds_[column] == Kind::number;
    std::unique_ptr<Cell> shorter;
    size_t width = width_of(*cells[column]);
    if (width > widths[column]) {
      shorter = std::make_unique<Cell>(shortened(*cells[column], widths[column], cut_for(kinds_[column])));
      width = width_of(*shorter);
    }
    const Cell& cell = shorter ? *shorter : *cells[column];
    // With unlimited room, one very long name does not push the next column of every row out of sight.
    const size_t overhang = terminal.columns == Terminal::kUnlimited
                                ? std::max(widths[column], kWidestColumn) - kWidestColumn
                                : 0;
    const size_t padding = std::max(widths[column] - width, overhang) - overhang;
    spaces += is_number ? padding : 0;
    append(Style::faint, cell.prefix);
    append(cell.style, cell.text);
    if (!cell.callee.empty()) append(Style::plain, terminal.paint(Style::faint, kArrow) + cell.callee);
    append(Style::faint, cell.suffix);
    spaces += (is_number ? 0 : padding) + kColumnGap;
    if (is_number) indent += widths[column] + kColumnGap;
  }
  while (text.ends_with(' ')) text.pop_back();
  text += '\n';
  if (beneath.empty()) return;
  indent = std::min(indent + kColumnGap, terminal.columns / 2);
  text += fmt::format("{:{}}{}\n", "", indent, shorten(beneath, terminal.columns - indent, Cut::end));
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
  const std::vector<size_t> widths = fitted(natural_widths(), terminal.columns);
  std::string text;
  for (const Line& line : lines_) append_line(text, addresses_of(line.cells), line.beneath, widths, terminal);
  return text;
}

void TextTable::stream(size_t count, const std::function<Cells(size_t)>& line_at, const Terminal& terminal,
                       const TextSink& sink) const {
  if (count == 0) return;
  const std::vector<size_t> widths = fitted(natural_widths(count, line_at), terminal.columns);
  std::string text;
  append_line(text, addresses_of(lines_[0].cells), {}, widths, terminal);
  for (size_t line = 0; line < count; ++line) {
    append_line(text, line_at(line), {}, widths, terminal);
    if (text.size() < TextOutput::kPieceSize) continue;
    sink(text);
    text.clear();
  }
  sink(text);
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
