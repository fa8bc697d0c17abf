#include "record/measure_sums.h"

#include <absl/container/flat_hash_map.h>

namespace hotline {

void MeasureSums::add(const std::vector<Measure>& measures) {
  for (const Measure& measure : measures) {
    auto& [samples, room] = sums_[measure.name];
    samples.insert(samples.end(), measure.samples.begin(), measure.samples.end());
    any_ |= !samples.empty();
    if (samples.size() <= room) continue;
    absl::flat_hash_map<std::tuple<StackId, ThreadId, StringId, StringId>, size_t> places;
    for (Sample sample : std::exchange(samples, {})) {
      const auto [place, is_new] =
          places.try_emplace({sample.stack, sample.thread, sample.task, sample.label}, samples.size());
      sample.time = 0;
      is_new ? samples.push_back(sample) : void(samples[place->second].weight += sample.weight);
    }
    room = std::max(room, 2 * samples.size());
  }
}

void MeasureSums::move_into(std::vector<Measure>& measures) {
  for (Measure& measure : measures) measure.samples = std::move(sums_[measure.name].samples);
}

}  // namespace hotline
