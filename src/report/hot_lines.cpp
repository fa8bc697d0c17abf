#include "report/hot_lines.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "report/labels.h"
#include "report/row_table.h"

namespace hotline {
namespace {

struct HotLine {
  RowId line = 0;    // Or, if no frame of the stack has a line, its innermost function.
  RowId callee = 0;  // What that line called, if the sample fell in code without lines.
  int64_t weight = 0;
};

std::vector<HotLine> find_hot_lines(const Profile& profile, const Grouping& grouping) {
  const std::vector<Cost> costs = stack_costs(profile);
  std::vector<HotLine> of_stack(costs.size());
  absl::flat_hash_map<std::pair<RowId, RowId>, int64_t> weights{{{0, 0}, costs[0].self}};
  for (uint32_t id = 1; id < costs.size(); ++id) {
    const Stack& stack = profile[StackId{id}];
    HotLine& hot = of_stack[id] = of_stack[index_of(stack.caller)];
    const std::span<const RowId> rows = grouping.locations[stack.location];
    for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
      if (grouping.rows[*row].line != 0 || grouping.rows[hot.line].line == 0) {
        hot = {.line = *row};
      } else if (hot.callee == 0) {
        hot.callee = *row;
      }
    }
    if (costs[id].self != 0) weights[{hot.line, hot.callee}] += costs[id].self;
  }
  std::vector<HotLine> lines;
  for (const auto& [rows, weight] : weights) {
    if (weight != 0) lines.push_back({rows.first, rows.second, weight});
  }
  std::ranges::sort(lines, [](const HotLine& a, const HotLine& b) {
    return std::tie(b.weight, a.line, a.callee) < std::tie(a.weight, b.line, b.callee);
  });
  return lines;
}

}  // namespace

std::string render_hot_lines(const Profile& profile, SourceFinder& sources, const Terminal& terminal,
                             size_t height) {
  const Grouping grouping = group_frames(profile, Key::line);
  const std::vector<HotLine> lines = find_hot_lines(profile, grouping);
  int64_t total = 0;
  for (const HotLine& hot : lines) total += hot.weight;
  const TableRow row_at = [&](size_t index) {
    const HotLine& hot = lines[index];
    const Row& row = grouping.rows[hot.line];
    return RowText{{share_cell(hot.weight, total),
                    {place_label(profile[row.file], row.line)},
                    {hot.callee == 0 ? row.name : row.name + " → " + grouping.rows[hot.callee].name}},
                   source_text(row, sources)};
  };
  using enum TextTable::Kind;
  return render_rows(
      {{"share", number}, {"line", path}, {"function", name}}, lines.size(), row_at,
      [&](size_t shown) {
        int64_t rest = total;
        for (size_t i = 0; i < shown; ++i) rest -= lines[i].weight;
        return std::vector{share_cell(rest, total), more_cell(lines.size() - shown)};
      },
      terminal, height);
}

}  // namespace hotline
