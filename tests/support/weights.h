#pragma once

#include <algorithm>
#include <cmath>

#include "profile/profile.h"

namespace hotline::testing {

// On a busy machine, ptrace takes few samples of unequal weights. A total of weights tells as much as that
// total divided by typical() would in samples of one weight.
struct Weights {
  void add(const Profile& profile, uint32_t tid) {
    for (const Sample& sample : profile.samples) {
      if (profile[sample.thread].tid != tid) continue;
      const Frame& leaf = profile[profile[sample.stack].location].frames[0];
      if (profile[profile[leaf.function].name].starts_with("[not sampled")) continue;
      sum += static_cast<double>(sample.weight);
      squares += std::pow(sample.weight, 2);
      heaviest = std::max(heaviest, sample.weight);
    }
  }
  double typical() const { return squares / sum; }

  double sum = 0;
  double squares = 0;
  int64_t heaviest = 1;
};

}  // namespace hotline::testing
