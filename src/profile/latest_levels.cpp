#include "profile/latest_levels.h"

#include <algorithm>

#include "profile/memory.h"

namespace hotline {
namespace {

template <typename Visit>
void for_each_level(Profile& profile, const Visit& visit) {
  if (is_level(profile.header.event)) visit(profile.header.event, profile.samples);
  for (Measure& measure : profile.measures) {
    if (is_level(measure.name)) visit(measure.name, measure.samples);
  }
}

}  // namespace

void LatestLevels::begin_part(Profile& whole, const Profile& part, const std::vector<ProcessId>& processes) {
  part_is_later_.clear();
  for_each_level(whole, [&](const std::string& name, const auto& samples) { sizes_[name] = samples.size(); });
  const Stretch stretch{part.header.start, part.header.start + part.duration / 2};
  for (const ProcessId process : processes) {
    if (stretch.start == 0 || whole[process].pid == 0) continue;
    Stretch& latest = latest_.try_emplace(process, stretch).first->second;
    if (stretch.middle < latest.start) part_is_later_[process] = false;
    if (stretch.start <= latest.middle) continue;
    part_is_later_[process] = true;
    latest = stretch;
  }
}

void LatestLevels::end_part(Profile& whole) {
  static constexpr std::string_view kNote =
      "what is held in memory does not add up over time, so of each process only its latest file counts";
  for_each_level(whole, [&](const std::string& name, std::vector<Sample>& samples) {
    const Sample* first_of_part = samples.data() + sizes_[name];
    const size_t dropped = std::erase_if(samples, [&](const Sample& sample) {
      const auto order = part_is_later_.find(whole[sample.thread].process);
      return order != part_is_later_.end() && order->second == (&sample < first_of_part);
    });
    if (dropped != 0 && std::ranges::count(whole.notes, kNote) == 0) whole.notes.emplace_back(kNote);
  });
}

}  // namespace hotline
