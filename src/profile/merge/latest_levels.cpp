#include "profile/merge/latest_levels.h"

namespace hotline {

void LatestLevels::begin_part(const Profile& whole, const Profile& part,
                              const std::vector<ProcessId>& processes) {
  const Latest stretch{part.header.start, part.header.start + part.duration / 2};
  for (const ProcessId process : processes) {
    if (whole[process].pid == 0) continue;
    Latest& latest = latest_.try_emplace(process, stretch).first->second;
    const bool are_timed = stretch.start != 0 && latest.start != 0;
    latest.ignores_part = are_timed && stretch.middle < latest.start;
    if (!are_timed || stretch.start <= latest.middle) continue;
    dropped_any_ |= !latest.measures.empty();
    latest = stretch;
  }
}

void LatestLevels::add(const Profile& whole, const std::string& measure, const std::vector<Sample>& samples) {
  for (const Sample& sample : samples) {
    Latest& latest = latest_[whole[sample.thread].process];
    dropped_any_ |= latest.ignores_part;
    if (!latest.ignores_part) latest.measures[measure].push_back(sample);
  }
}

std::vector<Sample> LatestLevels::take(const std::string& measure) {
  std::vector<Sample> all;
  for (auto& [process, latest] : latest_) {
    if (auto samples = latest.measures.extract(measure))
      all.insert(all.end(), samples.mapped().begin(), samples.mapped().end());
  }
  return all;
}

}  // namespace hotline
