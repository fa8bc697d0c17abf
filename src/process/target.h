#pragma once

#include <map>

#include "process/mappings.h"
#include "process/memory.h"

namespace hotline {

// One process, from its fork or exec to its next exec or exit.
struct Target {
  uint32_t pid = 0;
  // False when its events come from a file: the process is gone, and its pid may be another's.
  bool is_live = false;
  Nanoseconds start_time = 0;  // Of the fork or exec; 0 if it ran before the recording began.
  std::map<uint32_t, std::string> thread_names;  // By id, for the threads that are alive.
  Mappings mappings;
  std::shared_ptr<const RootDirectory> root;  // Never null.
  // For what stays put, such as method metadata. What changes is read from the Snapshot alone.
  LiveMemory memory{0};
};

}  // namespace hotline
