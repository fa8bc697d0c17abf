#pragma once

#include "unwind/runtime.h"

namespace hotline {

// Every runtime, in the order in which they are offered a frame.
const Runtimes& all_runtimes();

}  // namespace hotline
