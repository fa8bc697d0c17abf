#pragma once

#include <vector>

#include "base/address.h"

namespace hotline {

// An instruction before which a thread's snapshot is taken, by a debug register. A thread has four.
struct Breakpoint {
  Address address = 0;
  // Whether it may be off for part of the time when hits are many. The others then weigh more.
  bool may_rest = true;
  uint8_t budget = 0;  // Those with the same number rest together.
  // Beyond the usual allowance, in all. Setting the same addresses again changes nothing but this.
  uint64_t earned_hits = 0;
};

class BreakpointSetter {
 public:
  virtual ~BreakpointSetter() = default;
  // In all threads of the process, instead of those it had. A fork or an exec has none. With `needs_recipe`,
  // a hit is useless without the recipe's memory. Throws the cause and the remedy.
  virtual void set_breakpoints(uint32_t pid, const std::vector<Breakpoint>& breakpoints,
                               bool needs_recipe) = 0;
};

}  // namespace hotline
