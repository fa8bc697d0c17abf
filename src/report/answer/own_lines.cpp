#include "report/answer/own_lines.h"

#include <algorithm>

#include "report/own/charged_rows.h"
#include "report/text/flat_table.h"

namespace hotline {

OwnLines::OwnLines(const Analysis& analysis)
    : rows(own_rows(analysis.profile, analysis.attribution(), Totalling::none)) {
  const auto is_line = [](const Row& row) { return row.function != FunctionId::none; };
  count = std::stable_partition(rows.begin(), rows.end(), is_line) - rows.begin();
}

bool is_light(const Analysis& analysis, int64_t weight) {
  constexpr int64_t kLeastPartInAnswer = 200;
  return weight <= analysis.busy() / kLeastPartInAnswer;
}

std::string own_table(const Analysis& analysis, const OwnLines& lines, SourceFinder& sources,
                      const Terminal& terminal, Room room) {
  const Profile& profile = analysis.profile;
  const std::vector<Row>& rows = lines.rows;
  const size_t count = lines.count;
  const int64_t whole = analysis.busy();
  // On a narrow screen, the function needs the room more than the class's package.
  const auto class_name = [&](const Row& row) {
    const std::string& name = profile[row.klass];
    return terminal.columns < Terminal{}.columns ? name.substr(name.rfind('.') + 1) : name;
  };
  const auto cells_of = [&](const Row& row, TextTable::Cell label) {
    return std::vector<TextTable::Cell>{share_cell(row.cost.self, whole),
                                        amount_beside_share(profile, row.cost.self),
                                        {place_of(row, profile, terminal), Style::bold},
                                        std::move(label),
                                        class_cell(class_name(row), row.klass_self, row.cost.self),
                                        waits_for_cell(row)};
  };
  const TableRow row_at = [&](size_t index) {
    return RowText{cells_of(rows[index], own_name_cell(rows[index], profile)),
                   source_text(rows[index], sources)};
  };
  const RestRow rest = [&](size_t shown) {
    Row others;
    for (size_t index = shown; index < count; ++index) others.cost.self += rows[index].cost.self;
    return cells_of(others, more_cell(count - shown));
  };
  if (room.rows == SIZE_MAX && terminal.rows != Terminal::kUnlimited) {
    room.rows = 1;
    while (room.rows < count && !is_light(analysis, rows[room.rows].cost.self)) ++room.rows;
  }
  std::vector<TextTable::Cell> last;
  const auto libraries = std::ranges::find(rows, kLibrariesRow, &Row::name);
  if (libraries != rows.end() && !is_light(analysis, libraries->cost.self)) {
    last = cells_of(*libraries, {libraries->name, Style::faint, "", " with no known own caller"});
  }
  using enum TextTable::Kind;
  return render_rows({{"share", number},
                      {amount_title(profile), number},
                      {"your line", path},
                      {"function", name},
                      {"class", name},
                      {"waits for", code}},
                     count, row_at, rest, terminal, room, std::move(last));
}

}  // namespace hotline
