#pragma once

#include "report/aggregate/rows.h"
#include "report/own/attribution.h"

// The rows of the keys that need an Attribution: by falling self, but with that of idle threads last.

namespace hotline {

inline constexpr std::string_view kLibrariesRow = "[libraries]";

// Whether an own line's total is worked out, or left equal to its self.
enum class Totalling { with_callees, none };

// Own lines, which have a function, and the activities or "[libraries]" for stacks without any.
std::vector<Row> own_rows(const Profile& profile, const Attribution& attribution, Totalling totalling);
std::vector<Row> activity_rows(const Profile& profile, const Attribution& attribution);
// Of one activity, or of all.
std::vector<Row> wait_rows(const Profile& profile, const Attribution& attribution,
                           std::optional<Attribution::ActivityId> activity = {});

}  // namespace hotline
