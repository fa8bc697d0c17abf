#pragma once

#include <string>

#include "profile/profile.h"

// What reports and exports call the things that have no name of their own. Filters accept the same words.

namespace hotline {

std::string thread_label(const Profile& profile, ThreadId id);    // "worker (4711)"
std::string process_label(const Profile& profile, ProcessId id);  // "php index.php (4710)"
std::string task_label(const Profile& profile, StringId task);
std::string_view wait_label(WaitKind wait);

// The file that a frame's line is in.
inline StringId file_of(const Profile& profile, const Frame& frame) {
  return frame.file == StringId::none ? profile[frame.function].file : frame.file;
}

}  // namespace hotline
