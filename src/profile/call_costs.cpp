#include "profile/call_costs.h"

#include <algorithm>

namespace hotline {

void add_call_costs(const Profile& profile, const LocationRows& rows, std::vector<Cost>& costs) {
  const auto calls = std::ranges::find(profile.measures, kCallsMeasure, &Measure::name);
  if (calls == profile.measures.end() || profile.header.capture != "callgrind") return;
  for (const Sample& call : calls->samples) {
    const std::span<const RowId> caller = rows[profile[profile[call.stack].caller].location];
    if (!caller.empty()) costs[caller.front()].total += call.weight;
  }
}

}  // namespace hotline
