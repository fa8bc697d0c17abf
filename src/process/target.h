#pragma once

#include <map>

#include "process/mappings.h"
#include "process/memory.h"

namespace hotline {

// Of a file of events that another tool wrote: what tells whether other files belong with it.
struct FileOrigin {
  uid_t owner = 0;
  Nanoseconds written_at = 0;  // Since the epoch.
  bool is_monotonic = false;   // Its times are those of CLOCK_MONOTONIC.
  // Makes them times since the epoch. Until all are read, it may be too large.
  Nanoseconds wall_clock_offset = 0;
};

// One process, from its fork or exec to its next exec or exit.
struct Target {
  uint32_t pid = 0;
  // False when its events come from a file: the process is gone, and its pid may be another's.
  bool is_live = false;
  std::shared_ptr<const FileOrigin> origin;  // Null unless another tool wrote that file.
  Nanoseconds start_time = 0;                // Of the fork or exec; 0 if it ran before the recording began.
  std::map<uint32_t, std::string> thread_names;  // By id, for the threads that are alive.
  Mappings mappings;
  std::shared_ptr<const RootDirectory> root;  // Never null.
  Machine* machine = &Machine::live();        // Never null.
  // For what stays put, such as method metadata. What changes is read from the Snapshot alone.
  LiveMemory memory{0, *machine};
};

}  // namespace hotline
