#pragma once

#include "report/aggregate/rows.h"

namespace hotline {

// What a thread, a process or a task shares with its like: "exec-12 (4711)" gives "exec-*", and
// "<0.85.0> (cart:init/1)" gives "cart:init/1".
std::string pool_of(const std::string& label, Key key);

// Rows of that key, in which three or more of one pool have become one, such as "exec-* (10 threads)".
std::vector<Row> pooled(const Profile& profile, std::vector<Row> rows, Key key);

}  // namespace hotline
