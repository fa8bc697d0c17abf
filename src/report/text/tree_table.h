#pragma once

#include "formats/common/text_output.h"
#include "report/aggregate/outline.h"
#include "report/text/terminal.h"

namespace hotline {

// `title` stands above the names. With `with_lines` each has its place.
void write_outline(const Outline& outline, const Profile& profile, const std::string& title, bool with_lines,
                   int64_t whole, const Terminal& terminal, const TextSink& sink);

}  // namespace hotline
