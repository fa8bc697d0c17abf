// The pipeline's part in --alloc.

#include <algorithm>
#include <cmath>

#include "base/byte_counts.h"
#include "pipeline/pipeline.h"
#include "profile/memory.h"

namespace hotline {
namespace {

constexpr int64_t kRoughWeight = 10 * kWholeHit;

std::vector<Sample>& allocations_in(Batch& batch) {
  return std::ranges::find(batch.measures, kAllocMeasure, &Measure::name)->samples;
}

}  // namespace

// Gives its place in the batch.
size_t Pipeline::add_to_alloc(const Sample& sample) {
  shared_.collector.add_to_measure(kAllocMeasure, kBytes, sample);
  return allocations_in(shared_.collector.batch()).size() - 1;
}

void Pipeline::add_allocation(const Snapshot& snapshot) {
  const Journal::Entry entry(shared_.journal, &snapshot);
  ObservedProcess& process = processes_.get(snapshot.pid);
  process.poll(round_);
  Allocation allocation{.bytes = 1, .block = snapshot.block};
  int64_t bytes = snapshot.weight;
  Hits* estimated = nullptr;
  if (snapshot.trigger == Trigger::breakpoint) {
    allocation = process.on_breakpoint(snapshot);
    const double weighed =
        static_cast<double>(allocation.bytes) * static_cast<double>(snapshot.weight) / kWholeHit;
    bytes = allocation.block != 0 ? whole_bytes(weighed) : thinner_.weigh(snapshot.time, weighed);
    Hits& hits = hits_[snapshot.pid];
    hits.is_rough |= snapshot.weight > kRoughWeight;
    if (allocation.block == 0) (estimated = &hits)->weighed_bytes += weighed;
  }
  if (bytes <= 0) return;
  Sample sample =
      sample_of(snapshot, snapshot.registers.empty()
                              ? with_leaf({}, unsampled_row("the recorder could not keep up").site)
                              : walk_frames(process, snapshot));
  sample.weight = bytes;
  const size_t place = add_to_alloc(sample);
  if (estimated != nullptr) estimated->estimates.push_back(place);
  if (allocation.block != 0) process.held_memory()->take(allocation.block, allocation.bytes, sample);
}

void Pipeline::add_missed_hits(Nanoseconds time, const MissedHitsEvent& event) {
  const int64_t bytes = processes_.get(event.pid).on_missed_hits(event.weight);
  if (bytes <= 0) return;
  // Beside others that are estimates anyway, they are one more rest.
  if (Hits& hits = hits_[event.pid]; hits.weighed_bytes > 0)
    return void(hits.missed_bytes += static_cast<double>(bytes));
  const Snapshot missed{.time = time, .pid = event.pid, .tid = event.pid, .weight = bytes};
  add_to_alloc(sample_of(missed, with_leaf({}, unsampled_row(event.reason).site)));
}

void Pipeline::carry_blocks(ObservedProcess& process, PastStacks& past) {
  process.held_memory()->carry_over([&](const Sample& old) {
    Sample sample = past.carry(old, shared_.collector);
    sample.thread = process.thread(past.tid_of(old.thread)).id;
    return sample;
  });
}

void Pipeline::end_round() {
  if (hits_.empty()) return;
  const Journal::Entry entry(shared_.journal, Journal::Call{Journal::Call::To::end_round});
  for (const auto& [pid, hits] : std::exchange(hits_, {})) {
    const std::optional<double> correction = processes_.get(pid).take_correction();
    if (hits.weighed_bytes <= 0) continue;
    const double factor = correction.value_or(1 + hits.missed_bytes / hits.weighed_bytes);
    rough_excess_ += factor * hits.weighed_bytes * (hits.is_rough && !correction ? 4 : -1);
    for (const size_t place : hits.estimates) {
      int64_t& weight = allocations_in(shared_.collector.batch())[place].weight;
      weight = std::max<int64_t>(whole_bytes(static_cast<double>(weight) * factor), 1);
    }
  }
}

}  // namespace hotline
