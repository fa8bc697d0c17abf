#pragma once

#include <map>

#include "profile/profile.h"

namespace hotline {

// Keeps a recording's further measures while they are written out. Once a measure has many samples, those
// that differ only in time are added up, and lose their times.
class MeasureSums {
 public:
  void add(const Profile& profile);
  bool any() const { return any_; }
  // They become the samples of the measures of their names.
  void move_into(std::vector<Measure>& measures);

 private:
  struct Sums {
    std::vector<Sample> samples;
    size_t room = 4096;
  };

  std::map<std::string, Sums> sums_;
  bool any_ = false;
};

}  // namespace hotline
