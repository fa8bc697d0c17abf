#pragma once

#include <map>

#include "capture/events.h"

namespace hotline {

// Processes that have gained privileges which we lack. Nothing of them can be sampled, but anyone may read
// how much CPU time they and their descendants use.
class HiddenProcesses {
 public:
  void add(uint32_t pid);
  // Sends the time that they have used since the last call, and gives its sum.
  Nanoseconds poll(Nanoseconds now, EventSink& sink);

 private:
  struct Hidden {
    uint64_t start_ticks = 0;  // Tells it from a later process of that id.
    Nanoseconds used = 0;
  };

  std::map<uint32_t, Hidden> processes_;
};

}  // namespace hotline
