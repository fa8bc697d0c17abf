#pragma once

#include <cstdio>

#include "profile/profile.h"

namespace hotline {

// The first answer, as `record` and `count` end with it: shorter than `report`'s, and without the profile's
// notes. Its hints speak of the file at `path`. Prints nothing for a profile without samples.
void print_summary(Profile profile, const std::string& path, std::FILE* out);

}  // namespace hotline
