#pragma once

#include <tuple>
#include <vector>

#include "profile/profile.h"

// A wait for a lock is a waiting sample with the lock as its label, and the thread that held it as its owner.
// Where that thread was is a second sample, a sighting: it has no weight, and the same time, label and owner.

namespace hotline {

// A task's samples have another kind of label: the number of a request, or an Erlang process's "<0.81.0>".
bool tells_tasks_apart(const Profile& profile, StringId label);

inline bool names_a_lock(const Profile& profile, const Sample& sample) {
  return sample.label != StringId::none && profile.header.wall && !tells_tasks_apart(profile, sample.label);
}
inline bool is_sighting(const Profile& profile, const Sample& sample) {
  return sample.weight == 0 && names_a_lock(profile, sample);
}

class Sightings {
 public:
  Sightings() = default;
  Sightings(const Profile& profile, const std::vector<Sample>& samples);

  bool empty() const { return sorted_.empty(); }
  // Null if there is none. It is the nearest in time, since a filter may have cut the wait.
  const Sample* of(const Sample& wait) const;
  // Samples that are added up lose their times. This number takes their place: it is the same for a wait and
  // for its sighting, and 0 for any other sample. Its lowest two bits are free.
  Nanoseconds time_for_sum(const Sample& sample) const;

 private:
  static auto key_of(const Sample& sample) { return std::tuple(sample.label, sample.owner, sample.time); }

  std::vector<Sample> sorted_;
};

}  // namespace hotline
