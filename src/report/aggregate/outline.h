#pragma once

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
    size_t stands_for = 0;  // If not 0, this entry is that many light ones, and has no row.
  };
  std::vector<Row> rows;
  std::vector<Entry> entries;
};

// Both fold recursion as CallTree does, and lump together the entries that weigh less than `least`.
// From the roots down to their callees.
Outline callee_outline(const Profile& profile, Key key, int64_t least);
// From `functions` up to their callers. A sample counts for the innermost of them in its stack.
Outline caller_outline(const Profile& profile, Key key, const std::vector<Row>& functions, int64_t least);

}  // namespace hotline
