#pragma once

#include <map>

#include "capture/events.h"

namespace hotline {

// Without perf events nothing tells us of a new mapping, so this compares /proc/PID/maps before each batch
// of samples. Where one file has replaced another, it is not known which the batch ran in, and it says so.
class MapsWatcher {
 public:
  // `maps` were read after the samples that are about to be delivered.
  void update(uint32_t pid, std::vector<MapsEntry> maps, Nanoseconds time, EventSink& sink);
  // Call before each sample.
  void settle(uint32_t pid, Nanoseconds sample_time, EventSink& sink);
  void forget(uint32_t pid) { processes_.erase(pid); }

 private:
  struct Watched {
    std::vector<MapsEntry> code;
    std::vector<MapsEntry> unsettled;
    Nanoseconds settles_at = 0;
  };

  std::map<uint32_t, Watched> processes_;
};

}  // namespace hotline
