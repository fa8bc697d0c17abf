#pragma once

#include "report/filter.h"

namespace hotline {

// As select_samples(), and fills Selection::memory too.
Selection select_with_memory(Profile profile, const Filter& filter, const std::vector<std::string>& files);

// One of Selection::memory, or null.
const Selection* find_memory(const std::vector<Selection>& memory, std::string_view measure);

// Whether memory is what it was recorded for. Other tools take allocations along unasked.
bool leads_with_memory(const Selection& selection);

}  // namespace hotline
