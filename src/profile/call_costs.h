#pragma once

#include "profile/tally.h"

namespace hotline {

// A profile without stacks may have this measure. Each of its samples has two frames, a caller's line and a
// callee, and weighs all that those calls cost.
inline constexpr std::string_view kCallsMeasure = "calls";

// Adds that to the totals of the callers' rows, which must be functions or lines.
void add_call_costs(const Profile& profile, const LocationRows& rows, std::vector<Cost>& costs);

}  // namespace hotline
