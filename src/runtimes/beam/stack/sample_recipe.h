#pragma once

#include "capture/recipe.h"
#include "runtimes/beam/vm/vm.h"

namespace hotline::beam {

// Of a stack too deep to copy, this much is taken from its outer end.
inline constexpr uint32_t kOutermostStackBytes = 16 << 10;

// Copies the epoch, the scheduler's record, and its current process with that one's stack; and, if that has
// no name, perhaps its dictionary.
Recipe sample_recipe(const Vm& vm, bool with_dictionary);
// For the thread of the scheduler whose record is at `address`. Nothing until it has started its loop.
std::optional<Recipe::ThreadValues> thread_values(const Vm& vm, Address address, const Memory& memory);

}  // namespace hotline::beam
