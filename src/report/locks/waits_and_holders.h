#pragma once

#include "report/analysis.h"

namespace hotline {

// For the `most` lines that wait longest for locks: which lock, and where it was held meanwhile. Empty if
// locks take little of the time.
std::string waits_and_holders(const Analysis& analysis, size_t most, const Terminal& terminal);

}  // namespace hotline
