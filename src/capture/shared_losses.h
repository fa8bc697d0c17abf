#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "capture/events.h"

namespace hotline {

// perf cannot tell whose samples it lost, and those of a process that the tracer samples are no loss. So
// its losses wait for the tracer's next census, and the time that such processes ran unheard is taken off.
class SharedLosses {
 public:
  explicit SharedLosses(Nanoseconds period) : period_(period) {}

  // perf has accounted for this much time of a process that the tracer samples.
  void hear(Nanoseconds length) { explained_ += length; }

  void hold(Nanoseconds time, const LossEvent& loss) {
    if (!held_) held_since_ = time;
    held_ = LossEvent{loss.count + (held_ ? held_->count : 0), loss.reason};
  }

  // `traced_time` is all that those processes had used by `census`.
  std::optional<LossEvent> release(Nanoseconds census, Nanoseconds traced_time) {
    if (!held_ || census <= held_since_) return std::nullopt;
    const uint64_t unheard = (traced_time - std::min(traced_time, explained_)) / period_;
    const uint64_t traced = std::min(held_->count, unheard);
    explained_ += traced * period_;
    if ((held_->count -= traced) == 0) held_.reset();
    return std::exchange(held_, std::nullopt);
  }

 private:
  Nanoseconds period_;
  Nanoseconds explained_ = 0;
  std::optional<LossEvent> held_;
  Nanoseconds held_since_ = 0;
};

}  // namespace hotline
