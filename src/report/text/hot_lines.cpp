#include "report/text/hot_lines.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/text.h"
#include "runtimes/all_traits.h"

namespace hotline {
namespace {

using Telling = Attribution::Telling;

constexpr int64_t kLeastPartOfFirst = 200;

struct HotLine {
  RowId line = 0;    // Or, if no frame of the stack has a line, its innermost function.
  RowId callee = 0;  // What that line called, if the sample fell in code without lines.
  int64_t weight = 0;
};

struct RowTraits {
  Telling telling{};
  bool starts_row = false;
  bool stands_for_callees = false;
  bool is_only_callee = false;
};

// A Java class without debug information, or a function in a perf map: the program's own code, not a helper.
bool is_program_without_lines(const Function& function, const Frame& frame) {
  return function.start_line == 0 && frame.kind <= FrameKind::jit &&
         traits_of(function.runtime).may_lack_lines;
}

std::vector<RowTraits> row_traits(const Analysis& analysis, const Grouping& grouping, ThreadState state) {
  const Profile& profile = analysis.profile;
  const Attribution& attribution = analysis.attribution();
  std::vector<char> is_libc;
  for (const Module& module : profile.modules) {
    const std::string_view binary = base_name(profile[module.path]);
    is_libc.push_back(binary.starts_with("libc.so") || binary.starts_with("libpthread.so"));
  }
  std::vector<RowTraits> traits(grouping.rows.size());
  for (uint32_t id = 1; id < profile.locations.size(); ++id) {
    const RowId* row = grouping.locations[LocationId{id}].data();
    for (const Frame& frame : profile[LocationId{id}].frames) {
      const Function& function = profile[frame.function];
      const bool in_libc = is_libc[index_of(function.module)];
      const bool is_own = attribution.own().contains(frame.function);
      RowTraits& each = traits[*row++];
      each.telling = is_own ? Telling::name : attribution.telling(frame.function);
      each.is_only_callee =
          function.runtime == RuntimeKind::kernel || (in_libc && state == ThreadState::waiting);
      if (state == ThreadState::waiting) {
        each.starts_row = is_own || (function.runtime > RuntimeKind::kernel && frame.line != 0);
      } else {
        each.starts_row = frame.line != 0;
      }
      each.starts_row |= is_program_without_lines(function, frame);
      // The C library starts every thread, so its lines would stand for all of a program without lines.
      each.stands_for_callees = each.starts_row && !in_libc;
    }
  }
  return traits;
}

// What `hot` becomes when its stack goes on into `callee`.
void descend(HotLine& hot, RowId callee, const std::vector<RowTraits>& traits) {
  const RowTraits& line = traits[hot.line];
  const bool stays = traits[callee].is_only_callee ? hot.line != 0 && !line.is_only_callee
                                                   : line.stands_for_callees && !traits[callee].starts_row;
  if (!stays) {
    hot = {.line = callee};
  } else if (traits[callee].telling > traits[hot.callee].telling) {
    hot.callee = callee;
  }
}

using HotWeights = absl::flat_hash_map<std::pair<RowId, RowId>, int64_t>;

void weigh_lines(const Analysis& analysis, bool with_activities, const Grouping& grouping, ThreadState state,
                 HotWeights& weights) {
  const Profile& profile = analysis.profile;
  const Attribution& attribution = analysis.attribution();
  const std::vector<RowTraits> traits = row_traits(analysis, grouping, state);
  std::vector<HotLine> of_stack(profile.stacks.size());
  for (const Sample& sample : profile.samples) {
    if (sample.state != state) continue;
    const Attribution::Charge charge = attribution.of(sample);
    const bool is_shown = charge.line != 0 || charge.activity == Attribution::kApplication ||
                          (with_activities && charge.activity != Attribution::kIdle);
    if (is_shown) of_stack[index_of(sample.stack)].weight += sample.weight;
  }
  // All of the kernel is one callee.
  const auto kernel =
      static_cast<RowId>(std::ranges::find(traits, Telling::kernel, &RowTraits::telling) - traits.begin());
  weights[{0, 0}] += of_stack[0].weight;
  for (uint32_t id = 1; id < of_stack.size(); ++id) {
    const Stack& stack = profile[StackId{id}];
    HotLine hot = of_stack[index_of(stack.caller)];
    const std::span<const RowId> rows = grouping.locations[stack.location];
    for (auto row = rows.rbegin(); row != rows.rend(); ++row) descend(hot, *row, traits);
    hot.weight = of_stack[id].weight;
    of_stack[id] = hot;
    if (hot.weight != 0)
      weights[{hot.line, traits[hot.callee].telling == Telling::kernel ? kernel : hot.callee}] += hot.weight;
  }
}

std::vector<HotLine> find_hot_lines(const Analysis& analysis, bool with_activities,
                                    const Grouping& grouping) {
  HotWeights weights;
  weigh_lines(analysis, with_activities, grouping, ThreadState::running, weights);
  if (analysis.overview.waiting != 0)
    weigh_lines(analysis, with_activities, grouping, ThreadState::waiting, weights);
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

bool has_lines(const Profile& profile) {
  return std::ranges::any_of(profile.locations, [](const Location& location) {
    return std::ranges::any_of(location.frames, &Frame::line);
  });
}

std::string render_hot_lines(const Analysis& analysis, bool with_activities, SourceFinder& sources,
                             const Terminal& terminal, Room room) {
  const Profile& profile = analysis.profile;
  const Grouping grouping = group_frames(profile, Key::line);
  const std::vector<HotLine> lines = find_hot_lines(analysis, with_activities, grouping);
  const auto cells_of = [&](int64_t weight, std::string place, TextTable::Cell label) {
    return std::vector<TextTable::Cell>{share_cell(weight, analysis.busy()),
                                        amount_beside_share(profile, weight),
                                        {std::move(place)},
                                        std::move(label)};
  };
  const TableRow row_at = [&](size_t index) {
    const HotLine& hot = lines[index];
    const Row& row = grouping.rows[hot.line];
    const std::string callee = hot.callee == 0 ? "" : via_name(profile, grouping.rows[hot.callee].function);
    return RowText{
        cells_of(hot.weight, place_of(row, profile, terminal), {.text = row.name, .callee = callee}),
        source_text(row, sources)};
  };
  const RestRow rest = [&](size_t shown) {
    int64_t weight = 0;
    for (size_t i = shown; i < lines.size(); ++i) weight += lines[i].weight;
    return cells_of(weight, "", more_cell(lines.size() - shown));
  };
  if (room.rows == SIZE_MAX && terminal.rows != Terminal::kUnlimited) {
    const auto is_worth_a_row = [&](const HotLine& hot) {
      return std::abs(hot.weight) >= lines[0].weight / kLeastPartOfFirst;
    };
    room.rows = std::ranges::count_if(lines, is_worth_a_row);
  }
  using enum TextTable::Kind;
  return render_rows(
      {{"share", number}, {amount_title(profile), number}, {"innermost line", path}, {"function", name}},
      lines.size(), row_at, rest, terminal, room);
}

}  // namespace hotline
