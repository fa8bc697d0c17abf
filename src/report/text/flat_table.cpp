#include "report/text/flat_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/labels.h"
#include "report/aggregate/pools.h"

namespace hotline {
namespace {

// A request that is shorter than this many periods may have had no sample.
constexpr int64_t kSurelySampled = 3;

std::pair<TextTable::Cell, TextTable::Cell> request_cells(const Row& row, const Profile& profile) {
  if (row.requests == 0 || profile.header.period == 0) return {};
  const double mean = static_cast<double>(row.cost.self) / static_cast<double>(row.requests);
  const bool is_bound = mean < kSurelySampled;
  return {{fmt::format("{}{}", is_bound ? "≥" : "", row.requests)},
          {(is_bound ? "≤" : "") + time_text(mean * static_cast<double>(profile.header.period))}};
}

bool has_erlang(const Profile& profile) {
  return std::ranges::find(profile.functions, RuntimeKind::erlang, &Function::runtime) !=
         profile.functions.end();
}

}  // namespace

TextTable::Cell own_name_cell(const Row& row, const Profile& profile) {
  TextTable::Cell cell{row.name};
  if (row.via == FunctionId::none || row.via_self < row.cost.self / 5) return cell;
  cell.callee = via_name(profile, row.via);
  if (row.via_self < row.cost.self / 2) cell.suffix = ", in part";
  return cell;
}

TextTable::Cell waits_for_cell(const Row& row) {
  return {row.wait == WaitKind::unknown ? "" : std::string(wait_label(row.wait))};
}

std::vector<Row> flat_rows(const Analysis& analysis, const FlatOptions& options) {
  std::vector<Row> rows = analysis.rows(options.key);
  if (options.by_total) {
    std::ranges::stable_sort(rows, std::greater(),
                             [](const Row& row) { return std::pair(!row.is_idle, row.cost.total); });
  }
  return rows;
}

std::string render_flat(const Analysis& analysis, FlatOptions options, SourceFinder& sources,
                        const Terminal& terminal, Room room) {
  const Profile& profile = analysis.profile;
  std::string sentence;
  if (options.key == Key::own) {
    sentence = paragraph(analysis.attribution().own().sentence(), Style::faint, terminal);
    room.height -= std::min<size_t>(room.height, std::ranges::count(sentence, '\n'));
    if (!analysis.attribution().own().any()) options.key = Key::function;
  }
  const Key key = options.key;
  std::vector<Row> rows = flat_rows(analysis, options);
  if ((key == Key::thread || key == Key::process || key == Key::task) &&
      terminal.rows != Terminal::kUnlimited) {
    rows = pooled(profile, std::move(rows), key);
  }
  const bool has_places = key == Key::line || key == Key::own;
  const int64_t whole = sets_idle_aside(key) ? analysis.busy() : analysis.overview.whole;
  const auto cells_of = [&](const Row& row, TextTable::Cell label) {
    const auto [requests, mean] = request_cells(row, profile);
    return std::vector<TextTable::Cell>{
        row.is_idle ? TextTable::Cell{} : share_cell(row.cost.self, whole),
        key <= Key::own && !row.is_idle ? share_cell(row.cost.total, whole) : TextTable::Cell{},
        key == Key::wait || key == Key::lock || row.is_idle ? TextTable::Cell{} : waiting_cell(row.cost),
        {amount_text(profile, row.cost.self)},
        {row.calls == 0 ? "" : std::to_string(row.calls)},
        requests,
        mean,
        std::move(label),
        {place_of(row, profile, terminal), has_places ? Style::plain : Style::faint},
        class_cell(profile[row.klass], row.klass_self, row.cost.self),
        waits_for_cell(row)};
  };
  std::vector<TextTable::Cell> idle;
  if (!rows.empty() && rows.back().is_idle) {
    idle = cells_of(rows.back(), {rows.back().name, Style::faint, "", " (set aside)"});
    rows.pop_back();
  }
  const TableRow row_at = [&](size_t index) {
    const Row& row = rows[index];
    return RowText{cells_of(row, own_name_cell(row, profile)), has_places ? source_text(row, sources) : ""};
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
                      {amount_title(profile), number},
                      {"calls", number},
                      {has_erlang(profile) ? "processes" : "requests", number},
                      {"mean", number},
                      {name_of(has_places ? Key::function : key), name},
                      {has_places ? "line" : "where", path},
                      {"class", name},
                      {"waits for", code}},
                     rows.size(), row_at, rest, terminal, room, std::move(idle)) +
         sentence;
}

}  // namespace hotline
