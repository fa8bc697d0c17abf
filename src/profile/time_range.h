#pragma once

#include <optional>

#include "profile/profile.h"

namespace hotline {

// The part of a sample's weight that lies before `time`. A long wait is one heavy sample in the middle of it.
int64_t weight_before(const Header& header, const Sample& sample, double time);

// What --from and --to choose, in seconds since the start of a profile. The end is not included.
class TimeRange {
 public:
  TimeRange() = default;
  // Throws a UsageError if nothing can lie between them.
  TimeRange(std::optional<double> from, std::optional<double> to);

  bool is_whole() const { return !from_ && !to_; }
  bool contains(Nanoseconds time) const;
  // The part of a sample that lies inside, which may weigh nothing.
  Sample cut(const Header& header, Sample sample) const;

 private:
  std::optional<double> from_;
  std::optional<double> to_;
};

// A sum of samples has no time. Under a range, these take its place and say on which side the samples were;
// unless no sample had a time at all. Sightings::time_for_sum() has the other bits.
inline constexpr Nanoseconds kSumInsideRange = 1;
inline constexpr Nanoseconds kSumOutsideRange = 2;

}  // namespace hotline
