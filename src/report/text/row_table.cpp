#include "report/text/row_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"

namespace hotline {

std::string render_rows(std::vector<TextTable::Column> columns, size_t count, const TableRow& row_at,
                        const RestRow& rest, const Terminal& terminal, size_t height) {
  const size_t room = std::max<size_t>(height, 4) - 1;
  std::vector<RowText> rows;
  for (size_t index = 0; index < std::min(count, room); ++index) rows.push_back(row_at(index));
  columns.push_back({"source", TextTable::Kind::code});
  const auto lay_out = [&](bool source_beneath) {
    TextTable table(columns);
    size_t shown = 0;
    for (size_t used = 0; shown < rows.size(); ++shown) {
      RowText row = rows[shown];
      used += source_beneath && !row.source.empty() ? 2 : 1;
      if (used + (shown + 1 < count ? 1 : 0) > room) break;
      if (!source_beneath) row.cells.push_back({std::exchange(row.source, {})});
      table.add(std::move(row.cells), row.source);
    }
    if (shown < count) table.add(rest(shown));
    return table;
  };
  const TextTable beside = lay_out(false);
  return (beside.fits(terminal) ? beside : lay_out(true)).render(terminal);
}

std::string source_text(const Row& row, SourceFinder& sources) {
  const SourceFile* file = row.line == 0 ? nullptr : sources.find(row.function, row.file);
  if (file == nullptr) return {};
  std::string text = file->line(row.line);
  text.erase(0, text.find_first_not_of(' '));
  const std::string_view older = sources.newer_than(*file, row.function);
  return older.empty() ? text : fmt::format("[file is newer than {}] {}", older, text);
}

TextTable::Cell more_cell(size_t count) { return {fmt::format("({} more)", count), Style::faint}; }

TextTable::Cell waiting_cell(const Cost& cost) {
  return {cost.waiting == 0 ? "" : percent(cost.waiting, cost.total)};
}

std::string unit_title(const Profile& profile) {
  return shorten(printable(profile.header.unit), 14, Cut::end);
}

size_t height_beneath(std::string_view head, const Terminal& terminal) {
  constexpr size_t kLeastHeight = 12;
  const size_t taken = std::ranges::count(head, '\n') + 2;
  return std::max(terminal.rows, taken + kLeastHeight) - taken;
}

std::string place_label(std::string_view file, uint32_t line) {
  static const std::string here = [] {
    std::error_code removed;
    return std::filesystem::current_path(removed).string() + "/";
  }();
  if (here != "/" && file.starts_with(here)) {
    file.remove_prefix(here.size());
  } else if (const size_t last = file.rfind('/'); last != std::string_view::npos && last > 0) {
    const size_t before_last = file.rfind('/', last - 1);
    if (before_last != 0) file.remove_prefix(before_last + 1);
  }
  return line == 0 ? std::string(file) : fmt::format("{}:{}", file, line);
}

std::string place_of(const Row& row, const Profile& profile, const Terminal& terminal) {
  const bool whole = terminal.columns == Terminal::kUnlimited;
  const std::string& file = profile[row.file];
  if (file.empty()) {
    const std::string& module = profile[profile[profile[row.function].module].path];
    return whole ? module : std::string(base_name(module));
  }
  if (!whole) return place_label(file, row.line);
  return row.line == 0 ? file : fmt::format("{}:{}", file, row.line);
}

std::string render_flat(const Profile& profile, const Overview& overview, Key key, SourceFinder& sources,
                        const Terminal& terminal, size_t height) {
  const std::vector<Row> rows = aggregate(profile, key);
  const auto cells_of = [&](const Row& row, TextTable::Cell name) {
    return std::vector<TextTable::Cell>{
        share_cell(row.cost.self, overview.whole),
        key <= Key::module ? share_cell(row.cost.total, overview.whole) : TextTable::Cell{},
        waiting_cell(row.cost),
        {std::to_string(row.cost.self)},
        {row.calls == 0 ? "" : std::to_string(row.calls)},
        std::move(name),
        {place_of(row, profile, terminal), key == Key::line ? Style::plain : Style::faint}};
  };
  const TableRow row_at = [&](size_t index) {
    const Row& row = rows[index];
    return RowText{cells_of(row, {row.name}), key == Key::line ? source_text(row, sources) : ""};
  };
  const RestRow rest = [&](size_t shown) {
    Row others;
    for (size_t index = shown; index < rows.size(); ++index) others.cost.self += rows[index].cost.self;
    return cells_of(others, more_cell(rows.size() - shown));
  };
  using enum TextTable::Kind;
  return render_rows({{"self", number},
                      {"total", number},
                      {"waiting", number},
                      {unit_title(profile), number},
                      {"calls", number},
                      {name_of(key == Key::line ? Key::function : key), name},
                      {key == Key::line ? "line" : "where", path}},
                     rows.size(), row_at, rest, terminal, height);
}

}  // namespace hotline
