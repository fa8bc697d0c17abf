#include "profile/tally.h"

namespace hotline {
namespace {

std::vector<Cost> sampled_costs(const Profile& profile) {
  std::vector<Cost> costs(profile.stacks.size());
  for (const Sample& sample : profile.samples) costs[index_of(sample.stack)] += cost_of(sample);
  return costs;
}

void add_callees(const Profile& profile, std::vector<Cost>& costs) {
  for (uint32_t id = profile.stacks.size() - 1; id > 0; --id) {
    costs[index_of(profile[StackId{id}].caller)] += costs[id].as_callee();
  }
}

}  // namespace

std::vector<Cost> stack_costs(const Profile& profile) {
  std::vector<Cost> costs = sampled_costs(profile);
  add_callees(profile, costs);
  return costs;
}

std::vector<Cost> tally(const Profile& profile, const LocationRows& rows, size_t row_count) {
  return tally(profile, sampled_costs(profile), rows, row_count);
}

std::vector<Cost> tally(const Profile& profile, std::vector<Cost> stacks, const LocationRows& rows,
                        size_t row_count) {
  add_callees(profile, stacks);
  std::vector<Cost> costs(row_count);
  std::vector<uint32_t> times_on_path(row_count);
  std::vector<RowId> innermost{0};
  costs[0] = stacks[0];
  const auto enter = [&](StackId id) {
    const Cost& stack = stacks[index_of(id)];
    const std::span<const RowId> here = rows[profile[id].location];
    if (innermost.back() == 0 && !here.empty()) {
      costs[0].total -= stack.total;
      costs[0].waiting -= stack.waiting;
    }
    innermost.push_back(here.empty() ? innermost.back() : here.front());
    costs[innermost.back()].self += stack.self;
    for (const RowId row : here) {
      if (times_on_path[row]++ == 0) costs[row] += stack.as_callee();
    }
  };
  const auto leave = [&](StackId id) {
    innermost.pop_back();
    for (const RowId row : rows[profile[id].location]) --times_on_path[row];
  };
  walk_stacks(profile, stacks, enter, leave);
  return costs;
}

}  // namespace hotline
