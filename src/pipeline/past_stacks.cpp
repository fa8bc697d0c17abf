#include "pipeline/past_stacks.h"

namespace hotline {

void PastStacks::add(const Batch& batch) {
  locations_.insert(locations_.end(), batch.locations.begin(), batch.locations.end());
  for (const Stack& stack : batch.stacks) stacks_.add(stack);
  for (const std::string& text : batch.texts) texts_.add(text);
  for (const Batch::ThreadRow& row : batch.threads) tids_[row.id] = row.tid;
}

LocationId PastStacks::carry(LocationId location, Collector& collector) {
  LocationId& carried = carried_[location];
  if (carried == LocationId::none) carried = collector.add_location(locations_.at(index_of(location) - 1));
  return carried;
}

Sample PastStacks::carry(const Sample& sample, Collector& collector) {
  std::vector<WalkedFrame> frames;
  for (StackId id = sample.stack; id != StackId::none; id = stacks_[id].caller)
    frames.push_back({.location = carry(stacks_[id].location, collector), .vm_frame = stacks_[id].vm_frame});
  Collector::StackHint none;
  return {.weight = sample.weight,
          .stack = collector.stack(frames, none),
          .task = collector.task(texts_[sample.task])};
}

}  // namespace hotline
