#pragma once

#include <memory>

#include "profile/merge/part.h"
#include "profile/sample_sums.h"

namespace hotline {

// Joins profiles into one whose time runs from the earliest start. Equal functions, threads and
// processes become one, so that the files of a rotated recording read as that recording. Samples
// stay in the order of the parts, since no reader needs them by time.
class ProfileMerger {
 public:
  ProfileMerger();
  // Keeps sums of samples instead. Their range counts from `start`, or if that is 0 from the first part's.
  ProfileMerger(const Summing& summing, Nanoseconds start);
  ~ProfileMerger();

  // Throws if `part` measures something other than the earlier parts do.
  void add(Part&& part);
  void add(Profile&& profile) { add(Part(std::move(profile))); }
  // If not, sums were split by a range in the wrong place.
  bool knew_start() const;
  Profile finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hotline
