#pragma once

#include <mutex>

#include "capture/events.h"
#include "capture/live_copier.h"

namespace hotline {

// What the tracer's thread and the sampling thread pass each other.
struct TracerMailbox {
  struct Sample {
    std::vector<uint8_t> wire;
    int64_t weight = 1;
  };
  // From now on the tracer samples this process, or no longer does.
  struct Claim {
    uint32_t pid = 0;
    bool held = false;
  };
  struct Item {
    Nanoseconds time = 0;
    std::variant<Sample, Event, Claim> content;
  };

  std::mutex mutex;  // For all that follows.

  RecipeBook recipes;
  std::vector<uint32_t> wanted;  // Processes to trace.
  bool stop = false;

  std::vector<Item> items;
  size_t sample_bytes = 0;
  std::map<uint32_t, std::vector<MapsEntry>> maps_at_exit;
  Nanoseconds cpu_time = 0;
};

}  // namespace hotline
