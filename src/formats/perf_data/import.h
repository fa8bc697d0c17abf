#pragma once

#include "formats/common/format.h"
#include "formats/perf_data/description.h"

namespace hotline::perf_data {

struct Imported {
  ReadResult result;
  std::vector<uint64_t> sample_counts;  // Of each of the file's events.
  bool has_uneven_periods = false;      // So counting samples misleads.
};

// Replays a file through the walker, and keeps the samples of one event. Each weighs 1, or `by_period` the
// number of events that it stands for.
Imported import_event(const MappedFile& file, const Description& description, size_t event, bool by_period);

}  // namespace hotline::perf_data
