#pragma once

namespace hotline::testing {

// For a test in which the recorder must read a process within milliseconds. A sanitizer makes it too slow for
// that, so while this lives the plain build records. The replays take the same code through the sanitizers.
class RacesAProcess {
 public:
  RacesAProcess() { is_racing = true; }
  RacesAProcess(const RacesAProcess&) = delete;
  RacesAProcess& operator=(const RacesAProcess&) = delete;
  ~RacesAProcess() { is_racing = false; }

  static inline bool is_racing = false;
};

}  // namespace hotline::testing
