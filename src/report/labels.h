#pragma once

#include <string>

#include "profile/profile.h"

// What reports call the things that have no name of their own. Filters accept the same words.

namespace hotline {

std::string thread_label(const Profile& profile, ThreadId id);    // "worker (4711)"
std::string process_label(const Profile& profile, ProcessId id);  // "php index.php (4710)"
std::string_view runtime_label(RuntimeKind runtime);

// "src/hash.c:12": from the current directory if it lies beneath, or else only the last two parts.
std::string place_label(std::string_view file, uint32_t line);

}  // namespace hotline
