#pragma once

#include <map>

#include "pipeline/pipeline.h"

namespace hotline {

// While --delay passes and nothing is sampled, lets the runtimes see the VMs that the command starts. A JVM
// must be told to keep its lines before it compiles anything.
class StartWatcher {
 public:
  explicit StartWatcher(uint32_t command);

  // Gives the time for the next look.
  Nanoseconds look();

 private:
  uint32_t command_;
  Pipeline pipeline_;
  std::map<uint32_t, Nanoseconds> threaded_since_;
};

}  // namespace hotline
