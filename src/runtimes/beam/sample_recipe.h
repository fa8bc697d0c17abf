#pragma once

#include "capture/recipe.h"
#include "runtimes/beam/vm.h"

namespace hotline::beam {

// Of a stack too deep to copy, this much is taken from its outer end.
inline constexpr uint32_t kOutermostStackBytes = 16 << 10;

// Copies the epoch, the scheduler's record, and its current process with that one's stack.
// A scheduler thread's first value must be the address of its record.
Recipe sample_recipe(const Vm& vm);

}  // namespace hotline::beam
