#pragma once

#include <string>

#include "profile/profile.h"

namespace hotline {

// The text that callgrind_annotate and KCachegrind read. Throws if a weight is negative.
std::string write_callgrind(const Profile& profile);

}  // namespace hotline
