#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/text/json.h"

namespace hotline {

// Named lists of integers, which web/src/data.ts unpacks.
using Column = std::vector<int64_t>;
using Columns = std::map<std::string, Column>;

// Gives their bytes, and sets "columns" of `json`. Each value is stored as its distance from the column's
// least, with all the lowest bytes first, then all the next, which compresses far better than whole values in
// a row.
std::string pack_columns(const Columns& columns, Json& json);

}  // namespace hotline
