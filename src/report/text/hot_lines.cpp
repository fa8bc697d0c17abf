#include "report/text/hot_lines.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/text.h"
#include "report/text/row_table.h"
#include "runtimes/all_traits.h"

namespace hotline {
namespace {

constexpr RowId kInKernel = UINT32_MAX;

struct HotLine {
  RowId line = 0;    // Or, if no frame of the stack has a line, its innermost function.
  RowId callee = 0;  // What that line called, if the sample fell in code without lines.
  int64_t weight = 0;
};

struct RowTraits {
  bool is_kernel = false;
  bool starts_row = false;
  bool stands_for_callees = false;
};

// A Java class without debug information, or a function in a perf map: the program's own code, not a helper.
bool is_program_without_lines(const Function& function, const Frame& frame) {
  return traits_of(function.runtime).may_lack_lines && function.start_line == 0 &&
         frame.kind <= FrameKind::jit;
}

std::vector<RowTraits> traits_of(const Profile& profile, const Grouping& grouping) {
  std::vector<RowTraits> traits;
  traits.reserve(grouping.rows.size());
  for (const Row& row : grouping.rows) {
    const Function& function = profile[row.function];
    // The C library starts every thread, so its lines would stand for all of a program without lines.
    const std::string_view module = base_name(profile[profile[function.module].path]);
    const bool is_libc = module.starts_with("libc.so") || module.starts_with("libpthread.so");
    traits.push_back({function.runtime == RuntimeKind::kernel, row.line != 0, row.line != 0 && !is_libc});
  }
  for (uint32_t id = 1; id < profile.locations.size(); ++id) {
    const RowId* row = grouping.locations[LocationId{id}].data();
    for (const Frame& frame : profile[LocationId{id}].frames) {
      if (is_program_without_lines(profile[frame.function], frame))
        traits[*row] = {.starts_row = true, .stands_for_callees = true};
      ++row;
    }
  }
  return traits;
}

// What `hot` becomes when its stack goes on into `callee`.
void descend(HotLine& hot, RowId callee, const std::vector<RowTraits>& traits) {
  if (traits[callee].is_kernel && hot.line != 0 && !traits[hot.line].is_kernel) {
    if (hot.callee == 0) hot.callee = kInKernel;
  } else if (traits[callee].starts_row || !traits[hot.line].stands_for_callees) {
    hot = {.line = callee};
  } else if (hot.callee == 0) {
    hot.callee = callee;
  }
}

std::vector<HotLine> find_hot_lines(const Profile& profile, const Grouping& grouping) {
  const std::vector<RowTraits> traits = traits_of(profile, grouping);
  std::vector<HotLine> of_stack(profile.stacks.size());
  for (const Sample& sample : profile.samples) of_stack[index_of(sample.stack)].weight += sample.weight;
  absl::flat_hash_map<std::pair<RowId, RowId>, int64_t> weights{{{0, 0}, of_stack[0].weight}};
  for (uint32_t id = 1; id < of_stack.size(); ++id) {
    const Stack& stack = profile[StackId{id}];
    HotLine hot = of_stack[index_of(stack.caller)];
    const std::span<const RowId> rows = grouping.locations[stack.location];
    for (auto row = rows.rbegin(); row != rows.rend(); ++row) descend(hot, *row, traits);
    hot.weight = of_stack[id].weight;
    of_stack[id] = hot;
    if (hot.weight != 0) weights[{hot.line, hot.callee}] += hot.weight;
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
  int64_t whole = 0;
  for (const Sample& sample : profile.samples) {
    total += sample.weight;
    whole += std::abs(sample.weight);
  }
  const TableRow row_at = [&](size_t index) {
    const HotLine& hot = lines[index];
    const Row& row = grouping.rows[hot.line];
    TextTable::Cell name{row.name};
    if (hot.callee != 0) {
      const std::string callee =
          hot.callee == kInKernel ? "[kernel]" : printable(grouping.rows[hot.callee].name);
      name.suffix = " → " + shorten(callee, terminal.columns / 4, Cut::middle);
    }
    return RowText{{share_cell(hot.weight, whole), {place_of(row, profile, terminal)}, name},
                   source_text(row, sources)};
  };
  using enum TextTable::Kind;
  return render_rows(
      {{"share", number}, {"line", path}, {"function", name}}, lines.size(), row_at,
      [&](size_t shown) {
        int64_t rest = total;
        for (size_t i = 0; i < shown; ++i) rest -= lines[i].weight;
        return std::vector{share_cell(rest, whole), more_cell(lines.size() - shown)};
      },
      terminal, height);
}

}  // namespace hotline
