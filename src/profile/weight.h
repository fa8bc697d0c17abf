#pragma once

#include <cstdint>
#include <cstdlib>

#include "base/error.h"

namespace hotline {

// Readers pass every sample's weight through this. Then no sum overflows, however a report groups them.
inline void add_weight(int64_t& total, int64_t weight) {
  if (weight == INT64_MIN || __builtin_add_overflow(total, std::abs(weight), &total)) {
    fail("the weights add up to more than 63 bits");
  }
}

}  // namespace hotline
