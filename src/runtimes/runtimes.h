#pragma once

#include "unwind/runtime.h"

namespace hotline {

// Every runtime, in the order in which they are offered a frame.
const Runtimes& all_runtimes();
// The name of the first VM that is marked, by its place in that list; empty if none is.
std::string_view vm_among(const std::vector<bool>& marked);

}  // namespace hotline
