#include "profile/locks.h"

#include <algorithm>
#include <cctype>

namespace hotline {

bool tells_tasks_apart(const Profile& profile, StringId label) {
  const auto first = static_cast<unsigned char>(profile[label].c_str()[0]);
  return first == '<' || std::isdigit(first) != 0;
}

Sightings::Sightings(const Profile& profile, const std::vector<Sample>& samples) {
  if (!profile.header.wall) return;
  for (const Sample& sample : samples) {
    if (is_sighting(profile, sample)) sorted_.push_back(sample);
  }
  std::ranges::stable_sort(sorted_, {}, key_of);
}

const Sample* Sightings::of(const Sample& wait) const {
  const auto is_its = [&](auto place) { return place->label == wait.label && place->owner == wait.owner; };
  const auto next = std::ranges::lower_bound(sorted_, key_of(wait), {}, key_of);
  const Sample* later = next != sorted_.end() && is_its(next) ? &*next : nullptr;
  const Sample* earlier = next != sorted_.begin() && is_its(next - 1) ? &next[-1] : nullptr;
  if (earlier == nullptr || later == nullptr) return earlier == nullptr ? later : earlier;
  return wait.time - earlier->time < later->time - wait.time ? earlier : later;
}

Nanoseconds Sightings::time_for_sum(const Sample& sample) const {
  if (sorted_.empty() || sample.label == StringId::none) return 0;
  const Sample* sighting = sample.weight == 0 ? &sample : of(sample);
  return sighting == nullptr ? 0
                             : Nanoseconds{index_of(sighting->stack)} << 32 | index_of(sighting->task) << 2;
}

}  // namespace hotline
