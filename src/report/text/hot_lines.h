#pragma once

#include <string>

#include "report/analysis.h"
#include "report/text/row_table.h"

namespace hotline {

bool has_lines(const Profile& profile);

// A table of the source lines that cost most, with their text. Code that has no lines, such as a built-in
// function or the kernel, stands beside the line that called it; a wait, beside the innermost own or VM line.
// Idle threads are left out; and so, unless `with_activities`, is what the VM does beneath no own line.
std::string render_hot_lines(const Analysis& analysis, bool with_activities, SourceFinder& sources,
                             const Terminal& terminal, Room room);

}  // namespace hotline
