#pragma once

#include "formats/common/text_output.h"
#include "profile/profile.h"

namespace hotline {

// The text that callgrind_annotate and KCachegrind read. Throws at once if a weight is negative.
void write_callgrind(const Profile& profile, const TextSink& sink);

}  // namespace hotline
