#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "unwind/walk.h"

namespace hotline {

// Names for generated code that may arrive after its samples do, as when a JIT buffers its log.
// It may outlive its process.
class LateNames {
 public:
  virtual ~LateNames() = default;

  // Learns what has arrived since the last call.
  virtual void catch_up() = 0;
  // While this stays the same, asking again is pointless.
  virtual uint64_t version() const = 0;
  // What was at `address` at `time`. Null means "ask again later", and is no answer to a `last_call`.
  // The site lasts until the next call.
  virtual const Site* site_at(Address address, Nanoseconds time, bool last_call) = 0;
  virtual std::vector<std::string> take_notes() = 0;
};

}  // namespace hotline
