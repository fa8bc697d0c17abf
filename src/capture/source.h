#pragma once

#include <vector>

#include "capture/events.h"

namespace hotline {

class Source;

struct PendingRecord {
  Nanoseconds time = 0;
  Source* source = nullptr;
  Bytes bytes;
  int cpu = 0;  // Where it matters to the source.
};

// A stream of records, which Capture merges with others by time: collect(), deliver() each, release().
class Source {
 public:
  virtual ~Source() = default;

  // Adds what happened before `until`. The bytes stay in place until release().
  virtual void collect(Nanoseconds until, std::vector<PendingRecord>& records) = 0;
  virtual void deliver(const PendingRecord& record, EventSink& sink) = 0;
  virtual void release(EventSink& sink) = 0;
  // Descriptors that turn readable when draining should not wait for the timer.
  virtual std::vector<int> wake_descriptors() const { return {}; }
};

}  // namespace hotline
