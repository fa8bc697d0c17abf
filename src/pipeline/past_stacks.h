#pragma once

#include "unwind/collector.h"

namespace hotline {

// What one profile's ids stand for, so that a block that outlives a rotation keeps its stack.
class PastStacks {
 public:
  // Each of the profile's batches, in order.
  void add(const Batch& batch);

  // The same stack and task in the collector's new profile. The sample is from before its start.
  Sample carry(const Sample& sample, Collector& collector);
  uint32_t tid_of(ThreadId thread) { return tids_[thread]; }

 private:
  LocationId carry(LocationId location, Collector& collector);

  std::vector<PendingLocation> locations_;
  Table<StackId, Stack> stacks_;
  Table<StringId, std::string> texts_;
  absl::flat_hash_map<ThreadId, uint32_t> tids_;
  absl::flat_hash_map<LocationId, LocationId> carried_;
};

}  // namespace hotline
