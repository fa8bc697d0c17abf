#pragma once

#include <string>

#include "formats/counts/python/plan.h"

namespace hotline::pycount {

struct Rewritten {
  // What the new code needs beyond the old one's: an exception, its place, and two operands.
  static constexpr int kMoreStack = 4;

  std::string code;
  std::string exception_table;
  std::string line_table;
};

// The constant after the last counter's is the code's Original (instrument.h), which counts its exceptions.
Rewritten rewrite(const count::PythonPlan& plan, Bytes line_table);

}  // namespace hotline::pycount
