#pragma once

#include <vector>

#include "profile/profile.h"

namespace hotline::callgrind {

// A line of a function, which an include can put in another file.
struct Line {
  FunctionId function{};
  StringId file{};
  uint32_t number = 0;
  int64_t self = 0;
};

struct Call {
  uint32_t line = 0;  // An index of Costs::lines.
  FunctionId callee{};
  int64_t cost = 0;
};

// Readers take a function's inclusive cost to be the sum of the calls to it. So that a sample counts
// once, only the outermost call to a function carries cost, and a recursive one carries none.
struct Costs {
  int64_t total = 0;
  std::vector<Line> lines;  // By function, file and number. The first is for samples without a stack.
  std::vector<Call> calls;  // By line and callee.
};

Costs costs_of(const Profile& profile);

}  // namespace hotline::callgrind
