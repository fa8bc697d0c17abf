#pragma once

#include <map>

#include "profile/profile.h"

namespace hotline {

// By file and line: the bytes of the class that is allocated most there and in its callees, and that class.
using LineClasses = std::map<std::pair<StringId, uint32_t>, std::pair<int64_t, StringId>>;

// For one of same_functions(). Empty unless the profile is in bytes.
LineClasses main_classes_of_lines(const Profile& profile, FunctionId function);

}  // namespace hotline
