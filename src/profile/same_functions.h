#pragma once

#include "profile/profile.h"

namespace hotline {

// For each function, the first of those that are one piece of source, as when two libraries inline it.
std::vector<FunctionId> same_functions(const Profile& profile);

}  // namespace hotline
