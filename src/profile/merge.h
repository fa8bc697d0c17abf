#pragma once

#include <memory>

#include "profile/profile.h"

namespace hotline {

// Joins profiles into one whose time runs from the earliest start. Equal functions, threads and
// processes become one, so that the files of a rotated recording read as that recording. Samples
// stay in the order of the parts, since no reader needs them by time.
class ProfileMerger {
 public:
  ProfileMerger();
  ~ProfileMerger();

  // Throws if `part` measures something other than the earlier parts do.
  void add(const Profile& part);
  Profile finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hotline
