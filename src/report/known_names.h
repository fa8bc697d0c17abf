#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

// What to offer a user whose pattern matches nothing.

namespace hotline {

// "'a', 'b', 'c'": a few of `names`, those most like `wanted` first, and otherwise in their order.
std::string some_names(std::vector<std::string> names, const std::string& wanted);

// The same, of the sampled functions.
std::string some_function_names(const Profile& profile, const std::string& wanted);

}  // namespace hotline
