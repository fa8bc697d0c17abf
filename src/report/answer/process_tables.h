#pragma once

#include "report/filter.h"
#include "report/text/row_table.h"

// Erlang's memory is known by process, so its tables have those where others have lines.

namespace hotline {

// Whether the profile is of memory, and most of that is Erlang processes'.
bool is_by_process(const Profile& profile);

// For `alloc` a row is a task, and for `heap` and `queue` one process.
std::string process_table(const Profile& profile, const Terminal& terminal, Room room);

// The first `count` heaps and queues of Selection::memory, in one table. Empty if it has no heaps.
std::string largest_table(const std::vector<Selection>& memory, size_t count, const Terminal& terminal);

}  // namespace hotline
