#pragma once

#include "support/run.h"

namespace hotline::testing {

inline Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace hotline::testing
