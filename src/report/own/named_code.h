#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

namespace hotline {

// For each function, whether it lies in `place`: a directory, a binary or a jar, or a part of their paths.
std::vector<char> functions_in(const Profile& profile, const std::string& place);

// Whether a user would mean a place by this, rather than a name.
bool looks_like_place(const std::string& text);

}  // namespace hotline
