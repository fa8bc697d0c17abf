#pragma once

#include <functional>
#include <vector>

#include "report/aggregate/rows.h"

namespace hotline {

// A tree, flattened: each entry is followed by those beneath it, the heaviest first.
struct Outline {
  struct Entry {
    RowId row = 0;
    uint32_t depth = 0;
    Cost cost;
    bool inlined = false;
    bool recursive = false;
    uint32_t stands_for = 0;  // If not 0, this entry is that many light ones, and has no row.
    uint32_t skipped = 0;     // The links of a chain that lead to it, and are left out.
  };
  std::vector<Row> rows;
  std::vector<Entry> entries;
};

// How to make a tree short. By default it is left whole.
struct Pruning {
  int64_t least = 0;               // Entries that weigh less are lumped together.
  size_t most_entries = SIZE_MAX;  // `least` is raised until there are no more.
  // If set, a chain of calls that loses less than `least` keeps only its ends. It ends where this changes.
  std::function<bool(const Row&)> is_own;
};

// Both fold recursion as CallTree does.
// From the roots down to their callees.
Outline callee_outline(const Profile& profile, Key key, const Pruning& pruning);
// From `functions` up to their callers. A sample counts for the innermost of them in its stack.
Outline caller_outline(const Profile& profile, Key key, const std::vector<Row>& functions,
                       const Pruning& pruning);

}  // namespace hotline
