#pragma once

#include "report/analysis.h"

namespace hotline {

// At most two things worth doing next, the most pressing first. `own` is the rows of Key::own, lines first.
std::vector<std::string> hints_for(const Analysis& analysis, const std::vector<Row>& own);

// " FILE...", as a command needs them to read the same files; empty for the default.
std::string file_arguments(const Selection& selection);

}  // namespace hotline
