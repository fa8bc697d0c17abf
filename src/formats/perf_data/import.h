#pragma once

#include "formats/common/format.h"
#include "formats/common/perf_events.h"
#include "formats/perf_data/description.h"

namespace hotline::perf_data {

struct Imported {
  ReadResult result;
  std::vector<uint64_t> sample_counts;  // Of each of the file's events.
};

const EventType& first_of(const Description& description, const PerfEventChoice& choice);

// Replays a file through the walker, and keeps the samples of the chosen events. Where perf varied the number
// of events between samples, each usually weighs that number; otherwise 1.
Imported import_event(const MappedFile& file, const Description& description, const PerfEventChoice& choice,
                      PerfEventRequest::Weight weight);

}  // namespace hotline::perf_data
