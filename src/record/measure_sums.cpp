#include "record/measure_sums.h"

#include "profile/sample_sums.h"

namespace hotline {

void MeasureSums::add(const Profile& profile) {
  for (const Measure& measure : profile.measures) {
    auto& [samples, room] = sums_[measure.name];
    samples.insert(samples.end(), measure.samples.begin(), measure.samples.end());
    any_ |= !samples.empty();
    if (samples.size() <= room) continue;
    SampleSums().add(profile, std::exchange(samples, {}), samples, &measure);
    room = std::max(room, 2 * samples.size());
  }
}

void MeasureSums::move_into(std::vector<Measure>& measures) {
  for (Measure& measure : measures) measure.samples = std::move(sums_[measure.name].samples);
}

}  // namespace hotline
