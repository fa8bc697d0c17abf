#include "report/own/charged_rows.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "profile/labels.h"
#include "profile/memory.h"

namespace hotline {
namespace {

std::vector<Row> in_order(const Profile& profile, std::vector<Row> rows) {
  sort_rows(profile, rows);
  std::stable_partition(rows.begin(), rows.end(), std::not_fn(&Row::is_idle));
  return rows;
}

std::vector<Row> rows_of_activities(const Attribution& attribution) {
  std::vector<Row> rows;
  for (const std::string& activity : attribution.activities()) rows.push_back({.name = activity});
  rows[Attribution::kIdle].is_idle = true;
  return rows;
}

// Calls `take` for each row's parts by rising weight, so that the last is the heaviest.
template <typename Part, typename Take>
void by_rising_weight(const absl::flat_hash_map<std::pair<RowId, Part>, int64_t>& weights, Take take) {
  std::vector<std::tuple<int64_t, RowId, Part>> parts;
  parts.reserve(weights.size());
  for (const auto& [key, weight] : weights) parts.emplace_back(weight, key.first, key.second);
  std::ranges::sort(parts);
  for (const auto& [weight, row, part] : parts) take(row, part, weight);
}

}  // namespace

std::vector<Row> own_rows(const Profile& profile, const Attribution& attribution, Totalling totalling) {
  std::vector<Row> rows = rows_of_activities(attribution);
  rows[Attribution::kApplication].name = kLibrariesRow;
  std::vector<Cost> costs(attribution.lines().size());
  std::vector<Cost> of_stack(totalling == Totalling::none ? 0 : profile.stacks.size());
  absl::flat_hash_map<std::pair<RowId, FunctionId>, int64_t> callees;
  absl::flat_hash_map<std::pair<RowId, WaitKind>, int64_t> waits;
  absl::flat_hash_map<std::pair<RowId, StringId>, int64_t> classes;
  const bool in_bytes = is_in_bytes(profile);
  for (const Sample& sample : profile.samples) {
    const Attribution::Charge charge = attribution.of(sample);
    if (charge.line == 0) {
      rows[charge.activity].cost += cost_of(sample);
      continue;
    }
    costs[charge.line] += cost_of(sample);
    if (!of_stack.empty()) of_stack[index_of(sample.stack)] += cost_of(sample);
    if (charge.via != FunctionId::none) callees[{charge.line, charge.via}] += sample.weight;
    if (profile.header.wall) waits[{charge.line, charge.wait}] += sample.weight;
    if (in_bytes && class_of(sample) != StringId::none) classes[{charge.line, sample.label}] += sample.weight;
  }
  if (!of_stack.empty())
    costs = tally(profile, std::move(of_stack), attribution.lines_of_locations(), costs.size());

  const std::vector<FunctionId> same = same_functions(profile);
  std::vector<size_t> row_of(costs.size());
  for (RowId id = 1; id < costs.size(); ++id) {
    if (!costs[id].any()) continue;
    const Attribution::Line& line = attribution.lines()[id];
    row_of[id] = rows.size();
    rows.push_back({profile[profile[line.function].name], line.file, line.line, same[index_of(line.function)],
                    costs[id]});
  }
  by_rising_weight(callees, [&](RowId line, FunctionId via, int64_t weight) {
    if (row_of[line] != 0)
      std::tie(rows[row_of[line]].via, rows[row_of[line]].via_self) = std::tie(via, weight);
  });
  by_rising_weight(classes, [&](RowId line, StringId klass, int64_t weight) {
    if (row_of[line] != 0)
      std::tie(rows[row_of[line]].klass, rows[row_of[line]].klass_self) = std::tie(klass, weight);
  });
  by_rising_weight(waits, [&](RowId line, WaitKind wait, int64_t) {
    if (row_of[line] != 0) rows[row_of[line]].wait = wait;
  });
  return in_order(profile, std::move(rows));
}

std::vector<Row> activity_rows(const Profile& profile, const Attribution& attribution) {
  std::vector<Row> rows = rows_of_activities(attribution);
  for (const Sample& sample : profile.samples) rows[attribution.of(sample).activity].cost += cost_of(sample);
  return in_order(profile, std::move(rows));
}

std::vector<Row> wait_rows(const Profile& profile, const Attribution& attribution,
                           std::optional<Attribution::ActivityId> activity) {
  std::vector<Row> rows{{.name = "running"}};
  while (rows.size() <= index_of(WaitKind::other)) {
    const auto kind = static_cast<WaitKind>(rows.size());
    rows.push_back({.name = std::string(wait_label(kind)), .is_idle = kind == WaitKind::idle});
  }
  for (const Sample& sample : profile.samples) {
    const Attribution::Charge charge = attribution.of(sample);
    if (charge.activity == activity.value_or(charge.activity))
      rows[index_of(charge.wait)].cost += cost_of(sample);
  }
  return in_order(profile, std::move(rows));
}

}  // namespace hotline
