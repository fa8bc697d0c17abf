#pragma once

#include <random>

#include "base/clock.h"

namespace hotline {

// Chooses which allocations are walked: all of them while they are few, and then about a thousand a second,
// each with a chance in proportion to its bytes. So a large one is never passed over, and sums stay right.
class ByteThinner {
 public:
  // The bytes that this one stands for; 0 if it is passed over.
  int64_t weigh(Nanoseconds time, double bytes);

 private:
  static constexpr double kAllowance = 4000;

  double credit_ = kAllowance;  // In walks.
  double recent_bytes_ = 0;
  Nanoseconds last_time_ = 0;
  std::minstd_rand random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a replay must choose the same.
};

}  // namespace hotline
