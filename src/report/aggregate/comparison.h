#pragma once

#include "report/analysis.h"

namespace hotline {

// What the old profile's figures must be multiplied by to mean what the new one's do: 1, unless they were
// sampled at different rates. Throws if they measure different things, or if either holds nothing.
double comparable_scale(const Profile& old_profile, const Profile& new_profile);

// For each function of `from`, the one of same_functions(to) that is the same code, or none. Builds differ
// in their directories and line numbers, so this goes by the name, and by the rest only to break ties.
std::vector<FunctionId> find_twins(const Profile& from, const Profile& to);

// How far a function's lines in `file` lie further down in its twin. An edit above it moves them all alike.
int64_t lines_moved(const Function& function, StringId file, const Function& twin);

struct Variance {
  double self = 0;
  double total = 0;
};

struct Change {
  Row row;  // As the new profile has it, or else as the old one does. Its file is in `file`.
  std::string file;
  std::string via;  // Of the side on which it is heavier.
  Cost before;      // As recorded, not scaled.
  Cost after;
  Row old_row;            // If both profiles have it.
  Variance old_variance;  // See noise.h.
  Variance new_variance;
};

// Every row of either profile.
std::vector<Change> compare_rows(const Analysis& before, const Analysis& after, Key key);

}  // namespace hotline
