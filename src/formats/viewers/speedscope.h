#pragma once

#include "formats/common/text_output.h"
#include "profile/profile.h"

namespace hotline {

// One profile for each thread. speedscope has one line for a frame: the function's first, or with `lines` a
// frame for each line.
void write_speedscope(const Profile& profile, bool lines, const TextSink& sink);

}  // namespace hotline
