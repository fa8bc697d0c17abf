#pragma once

#include <absl/container/flat_hash_map.h>

#include "profile/fingerprint.h"
#include "profile/locks.h"
#include "profile/time_range.h"

namespace hotline {

// What must still be told apart, once samples that are otherwise alike have become one.
struct Summing {
  // Without it, one thread stands for all whose names differ only in a last number, in whatever process.
  bool threads = true;
  // Without it, one task stands for all.
  bool tasks = true;
  TimeRange range;  // See kSumInsideRange.
};

// Adds up the samples of a growing profile, so that it grows with its stacks and not with its length. Sums
// are in the order of their first samples, and gains are kept apart from losses.
class SampleSums {
 public:
  explicit SampleSums(const Summing& summing = {}) : summing_(summing) {}

  // To the profile's own samples, or to those of one of its measures.
  void add(const Profile& profile, std::vector<Sample> samples, std::vector<Sample>& sums,
           const Measure* measure = nullptr);
  bool saw_times() const { return saw_times_; }

 private:
  void learn_threads(const Profile& profile);
  void blur(Sample& sample, bool counts_samples);
  std::vector<Sample> split_by_range(const Header& header, const std::vector<Sample>& samples,
                                     const Measure* measure, const Sightings& sightings);

  Summing summing_;
  FingerprintIndex own_index_;
  absl::flat_hash_map<std::string, FingerprintIndex> measures_indexes_;
  absl::flat_hash_map<std::string, ThreadId> first_of_name_;
  std::vector<ThreadId> first_alike_;
  StringId first_task_{};
  bool saw_times_ = false;
};

}  // namespace hotline
