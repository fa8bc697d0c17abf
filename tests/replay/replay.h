#pragma once

#include "capture/events.h"

namespace hotline {

// Saves what a back end delivers, so that a test can walk it again, or damage it first. It holds stack
// bytes, which a recording never does, and its layout is no promise.
class EventLog final : public EventSink {
 public:
  void on_event(Nanoseconds time, const Event& event) override;
  void on_snapshot(const Snapshot& snapshot) override;
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// Throws an Error at damage, after delivering what precedes it.
void replay(Bytes log, EventSink& sink);

}  // namespace hotline
