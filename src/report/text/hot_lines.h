#pragma once

#include <string>

#include "report/source/source_finder.h"
#include "report/text/terminal.h"

namespace hotline {

// A table of the source lines that cost most, with their text, in at most `height` lines of the terminal.
// Code that has no lines, such as a built-in function or the kernel, stands beside the line that called it.
std::string render_hot_lines(const Profile& profile, SourceFinder& sources, const Terminal& terminal,
                             size_t height);

}  // namespace hotline
