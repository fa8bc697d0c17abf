#pragma once

#include <cstdio>

#include "profile/profile.h"

namespace hotline {

// The short table of the hottest lines, with their text, that `record` and `count` end with. Above it
// stand warnings of incomplete stacks, lost samples and unsampled CPU time, but not the profile's notes.
// Prints nothing for a profile without samples.
void print_summary(const Profile& profile, std::FILE* out);

}  // namespace hotline
