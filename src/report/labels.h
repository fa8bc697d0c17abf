#pragma once

#include <string>

#include "profile/profile.h"

// What reports call the things that have no name of their own. Filters accept the same words.

namespace hotline {

std::string thread_label(const Profile& profile, ThreadId id);    // "worker (4711)"
std::string process_label(const Profile& profile, ProcessId id);  // "php index.php (4710)"

}  // namespace hotline
