#pragma once

#include "formats/counts/python/plan.h"

namespace hotline::count {

struct PythonCounts {
  uint64_t calls = 0;
  std::vector<uint64_t> instructions;
  bool consistent = true;  // If not, some count came out negative, and is given as 0.
};

// The counts are those that Python's own tracing of instructions would give. `departures` has one for each
// unit of the new code, or none at all.
PythonCounts solve_python(const PythonPlan& plan, std::span<const int64_t> counters,
                          std::span<const int64_t> departures);

}  // namespace hotline::count
