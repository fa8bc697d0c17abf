#pragma once

#include <map>

#include "profile/profile.h"

namespace hotline {

// Gathers the measures that are levels while profiles are merged. What a process held in an earlier part may
// have been freed since, so only its latest part counts. Different processes add up, and so do parts of the
// same time.
class LatestLevels {
 public:
  // `processes` are the part's, by their ids in the whole.
  void begin_part(const Profile& whole, const Profile& part, const std::vector<ProcessId>& processes);
  void add(const Profile& whole, const std::string& measure, const std::vector<Sample>& samples);

  std::vector<Sample> take(const std::string& measure);
  bool dropped_any() const { return dropped_any_; }

 private:
  struct Latest {
    Nanoseconds start = 0;
    Nanoseconds middle = 0;
    bool ignores_part = false;
    std::map<std::string, std::vector<Sample>> measures;
  };

  std::map<ProcessId, Latest> latest_;
  bool dropped_any_ = false;
};

}  // namespace hotline
