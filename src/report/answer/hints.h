#pragma once

#include "report/analysis.h"

namespace hotline {

// At most two things worth doing next, the most pressing first. `own` is the rows of Key::own, lines first.
std::vector<std::string> hints_for(const Analysis& analysis, const std::vector<Row>& own);

}  // namespace hotline
