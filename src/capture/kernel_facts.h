#pragma once

#include <vector>

#include "base/clock.h"

namespace hotline {

// In ascending order. A virtual machine may have many more that are merely possible.
std::vector<int> online_cpus();

// What the host of a virtual machine has taken from all CPUs, in steps of 10 ms.
Nanoseconds time_stolen_since_boot();

// Perf events and BPF tell the time of the host, which a time namespace shifts for us by this much. The
// arithmetic wraps, so a shift backward works too.
Nanoseconds time_namespace_offset();
inline Nanoseconds kernel_now() { return clock_now() - time_namespace_offset(); }

}  // namespace hotline
