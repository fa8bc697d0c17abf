#pragma once

#include <linux/perf_event.h>

#include <optional>
#include <vector>

#include "capture/events.h"
#include "capture/perf/x86_64.h"

namespace hotline {

// Linux 6.19 can leave the user's part of a call chain to a record of this type, which follows.
inline constexpr uint32_t kDeferredChainRecord = 22;

// Decodes the kernel's perf records, from a ring or from a file. A record includes its header. Throws
// EndOfData for one that is shorter than its event's attributes imply.
class PerfRecordParser {
 public:
  explicit PerfRecordParser(const perf_event_attr& attributes) : attributes_(attributes) {}

  // Who was running when the record was written, and when. 0 for what it does not tell.
  struct Origin {
    uint32_t pid = 0;
    uint32_t tid = 0;
    Nanoseconds time = 0;
  };
  Origin origin_of(Bytes record) const;
  Nanoseconds time_of(Bytes record) const;

  // For PERF_RECORD_SAMPLE. The snapshot borrows from the record, and from this parser until its next call.
  struct Sample {
    Snapshot snapshot;
    uint64_t period = 0;
    std::optional<uint64_t> deferred_cookie;  // That of the record with its user frames.
    Bytes branches;                           // Of perf_branch_entry, latest first.
  };
  Sample parse_sample(Bytes record);
  // For any other record; nothing if it is of no use to us.
  std::optional<Event> parse_event(Bytes record) const;

  void deliver(Bytes record, EventSink& sink);

 private:
  bool has(uint64_t field) const { return (attributes_.sample_type & field) != 0; }

  perf_event_attr attributes_;
  std::vector<Address> kernel_frames_;
  std::vector<Address> user_frames_;
  MemoryPiece stack_;
};

}  // namespace hotline
