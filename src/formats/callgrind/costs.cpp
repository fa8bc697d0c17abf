#include "formats/callgrind/costs.h"

#include <algorithm>
#include <tuple>

#include "profile/labels.h"
#include "profile/same_functions.h"
#include "profile/tally.h"

namespace hotline::callgrind {
namespace {

// Fills `lines`, and gives the index of each frame's.
LocationRows list_lines(const Profile& profile, const std::vector<FunctionId>& same,
                        std::vector<Line>& lines) {
  using LineKey = std::tuple<FunctionId, StringId, uint32_t>;
  const auto place_of = [&](const Frame& frame) {
    return LineKey{same[index_of(frame.function)], file_of(profile, frame), frame.line};
  };
  std::vector<LineKey> places{LineKey{}};
  for (const Location& location : profile.locations) {
    for (const Frame& frame : location.frames) places.push_back(place_of(frame));
  }
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  for (const auto& [function, file, number] : places) lines.push_back({function, file, number});

  LocationRows rows;
  for (const Location& location : profile.locations) {
    for (const Frame& frame : location.frames) {
      rows.add(std::ranges::lower_bound(places, place_of(frame)) - places.begin());
    }
    rows.end_location();
  }
  return rows;
}

void sort_and_sum(std::vector<Call>& calls) {
  const auto key = [](const Call& call) { return uint64_t{call.line} << 32 | index_of(call.callee); };
  std::ranges::sort(calls, {}, key);
  size_t kept = 0;
  for (const Call call : calls) {
    if (kept > 0 && key(calls[kept - 1]) == key(call)) {
      calls[kept - 1].cost += call.cost;
    } else {
      calls[kept++] = call;
    }
  }
  calls.resize(kept);
}

}  // namespace

Costs costs_of(const Profile& profile) {
  const std::vector<Cost> stacks = stack_costs(profile);
  Costs costs{.total = stacks[0].total};
  const std::vector<FunctionId> same = same_functions(profile);
  const LocationRows rows = list_lines(profile, same, costs.lines);
  std::vector<uint32_t> open_calls(same.size());
  std::vector<RowId> path;
  costs.lines[0].self = stacks[0].self;
  costs.calls.reserve(stacks.size());
  const auto enter = [&](StackId id) {
    const std::span<const RowId> here = rows[profile[id].location];
    for (auto line = here.rbegin(); line != here.rend(); ++line) {
      const FunctionId callee = costs.lines[*line].function;
      const int64_t cost = open_calls[index_of(callee)]++ == 0 ? stacks[index_of(id)].total : 0;
      if (!path.empty()) costs.calls.push_back({path.back(), callee, cost});
      path.push_back(*line);
    }
    costs.lines[path.back()].self += stacks[index_of(id)].self;
  };
  const auto leave = [&](StackId id) {
    for (const RowId line : rows[profile[id].location]) {
      --open_calls[index_of(costs.lines[line].function)];
      path.pop_back();
    }
  };
  walk_stacks(profile, stacks, enter, leave);
  sort_and_sum(costs.calls);
  return costs;
}

}  // namespace hotline::callgrind
