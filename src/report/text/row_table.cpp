#include "report/text/row_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "profile/memory.h"

namespace hotline {
namespace {

bool counts_seconds(const Profile& profile) {
  return profile.header.wall && profile.header.period != 0 && profile.header.unit == "samples";
}

}  // namespace

std::string render_rows(std::vector<TextTable::Column> columns, size_t count, const TableRow& row_at,
                        const RestRow& rest, const Terminal& terminal, Room room,
                        std::vector<TextTable::Cell> last) {
  const size_t lines = std::max<size_t>(room.height - (room.height > 0 && !last.empty()), 4) - 1;
  std::vector<RowText> rows;
  for (size_t index = 0; index < std::min({count, lines, room.rows}); ++index) rows.push_back(row_at(index));
  columns.push_back({"source", TextTable::Kind::code});
  const auto lay_out = [&](bool source_beneath) {
    TextTable table(columns);
    size_t shown = 0;
    for (size_t used = 0; shown < rows.size(); ++shown) {
      RowText row = rows[shown];
      used += source_beneath && !row.source.empty() ? 2 : 1;
      if (used + (shown + 1 < count ? 1 : 0) > lines) break;
      if (!source_beneath) row.cells.push_back({std::exchange(row.source, {})});
      table.add(std::move(row.cells), row.source);
    }
    if (shown < count) table.add(rest(shown));
    if (!last.empty()) table.add(last);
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

TextTable::Cell class_cell(const std::string& name, int64_t part, int64_t whole) {
  const double share = 100 * static_cast<double>(part) / static_cast<double>(whole);
  return {.text = name, .suffix = name.empty() || !(share < 90) ? "" : fmt::format(" {:.0f}%", share)};
}

TextTable::Cell amount_beside_share(const Profile& profile, int64_t weight) {
  return {profile.header.wall || is_in_bytes(profile) ? amount_text(profile, weight) : ""};
}

std::string unit_title(const Profile& profile) {
  return shorten(printable(profile.header.unit), 14, Cut::end);
}

std::string time_text(double nanoseconds) {
  const double size = std::abs(nanoseconds);
  if (size >= 100.0 * kSecond) return fmt::format("{:.0f} s", nanoseconds / kSecond);
  if (size >= 0.9995 * kSecond) return fmt::format("{:.3g} s", nanoseconds / kSecond);
  if (size >= 0.9995 * kMillisecond) return fmt::format("{:.3g} ms", nanoseconds / kMillisecond);
  return size == 0 ? "0" : fmt::format("{:.3g} µs", nanoseconds / 1000);
}

std::string amount_text(const Profile& profile, int64_t weight) {
  if (is_in_bytes(profile)) return bytes_text(static_cast<double>(weight));
  if (!counts_seconds(profile)) return std::to_string(weight);
  return fmt::format("{:.3f} s",
                     static_cast<double>(weight) * static_cast<double>(profile.header.period) / kSecond);
}

std::string amount_title(const Profile& profile) {
  return counts_seconds(profile) ? "time" : unit_title(profile);
}

size_t height_of(std::string_view text) { return std::ranges::count(text, '\n'); }

size_t height_beneath(std::string_view head, const Terminal& terminal) {
  constexpr size_t kLeastHeight = 12;
  const size_t taken = height_of(head) + 2;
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

}  // namespace hotline
