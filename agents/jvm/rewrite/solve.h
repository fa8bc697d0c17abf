#pragma once

#include "jvm/rewrite/plan.h"

namespace hotline::jvm {

// How far a frame has got, as far as the counters can tell.
struct FrameProgress {
  uint32_t block = kNone;  // kNone if they need no correction.
  uint32_t executed = 0;   // Instructions of that block.
  bool behind = false;     // The frame's locals hold counts that are lost.
};

struct MethodCounts {
  int64_t calls = 0;
  std::vector<int64_t> instructions;
  std::vector<std::pair<uint32_t, int64_t>> returns;  // A leaf, and how often its twin returned to one call.
  bool consistent = true;  // If not, some count came out negative, and is given as 0.
};

// `unfinished` has an element for each frame that is still inside the method.
MethodCounts solve(const Plan& plan, std::span<const int64_t> counters,
                   std::span<const FrameProgress> unfinished);

}  // namespace hotline::jvm
