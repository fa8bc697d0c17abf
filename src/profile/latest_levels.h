#pragma once

#include <absl/container/flat_hash_map.h>

#include "profile/profile.h"

namespace hotline {

// For merging the measures that are levels. What a process held in an earlier part may have been freed since,
// so only its latest part counts. Different processes add up, and so do parts of the same time.
class LatestLevels {
 public:
  // Before a part's samples are appended to `whole`. `processes` are its own, by their ids in `whole`.
  void begin_part(Profile& whole, const Profile& part, const std::vector<ProcessId>& processes);
  // After that. Says in a note if anything was left out.
  void end_part(Profile& whole);

 private:
  struct Stretch {
    Nanoseconds start = 0;
    Nanoseconds middle = 0;
  };

  absl::flat_hash_map<ProcessId, Stretch> latest_;
  absl::flat_hash_map<ProcessId, bool> part_is_later_;  // Where it and the whole are of different times.
  absl::flat_hash_map<std::string, size_t> sizes_;      // Of the whole's lists, before the part.
};

}  // namespace hotline
