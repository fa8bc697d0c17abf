#include "report/text/hot_lines.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/text.h"
#include "report/text/row_table.h"

namespace hotline {
namespace {

constexpr RowId kInKernel = UINT32_MAX;

struct HotLine {
  RowId line = 0;    // Or, if no frame of the stack has a line, its innermost function.
  RowId callee = 0;  // What that line called, if the sample fell in code without lines.
  int64_t weight = 0;
};

bool is_kernel(const Profile& profile, const Row& row) {
  return profile[row.function].runtime == RuntimeKind::kernel;
}

// The C library starts every thread, so its lines would stand for all of a program without lines.
bool stands_for_callees(const Profile& profile, const Row& row) {
  const std::string_view module = base_name(profile[profile[profile[row.function].module].path]);
  return row.line != 0 && !module.starts_with("libc.so") && !module.starts_with("libpthread.so");
}

std::vector<HotLine> find_hot_lines(const Profile& profile, const Grouping& grouping) {
  const std::vector<Cost> costs = stack_costs(profile);
  std::vector<HotLine> of_stack(costs.size());
  absl::flat_hash_map<std::pair<RowId, RowId>, int64_t> weights{{{0, 0}, costs[0].self}};
  for (uint32_t id = 1; id < costs.size(); ++id) {
    const Stack& stack = profile[StackId{id}];
    HotLine& hot = of_stack[id] = of_stack[index_of(stack.caller)];
    const std::span<const RowId> rows = grouping.locations[stack.location];
    for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
      const Row& callee = grouping.rows[*row];
      if (is_kernel(profile, callee) && hot.line != 0 && !is_kernel(profile, grouping.rows[hot.line])) {
        if (hot.callee == 0) hot.callee = kInKernel;
      } else if (callee.line != 0 || !stands_for_callees(profile, grouping.rows[hot.line])) {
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
    TextTable::Cell name{row.name};
    if (hot.callee != 0) {
      const std::string callee =
          hot.callee == kInKernel ? "[kernel]" : printable(grouping.rows[hot.callee].name);
      name.suffix = " → " + shorten(callee, terminal.columns / 4, Cut::middle);
    }
    return RowText{{share_cell(hot.weight, total), {place_of(row, profile, terminal)}, name},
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
