#pragma once

#include "formats/common/text_output.h"
#include "profile/profile.h"

namespace hotline {

// The processed format of the Firefox Profiler.
void write_firefox(const Profile& profile, const TextSink& sink);

}  // namespace hotline
