#pragma once

#include "capture/recipe.h"
#include "runtimes/beam/vm/vm.h"

namespace hotline::beam {

// Of a stack too deep to copy, this much is taken from its outer end.
inline constexpr uint32_t kOutermostStackBytes = 16 << 10;

// How much of a process is copied.
struct ProcessCopy {
  uint32_t size = 0;
  bool with_dictionary = false;
  std::function<void(Recipe&, Recipe::Value scheduler, Recipe::Value process)> more;
};

// Copies the epoch, the scheduler's record, and its current process with that one's stack; and, if that has
// no name, perhaps its dictionary.
Recipe sample_recipe(const Vm& vm, const ProcessCopy& copy);
// For the thread of the scheduler whose record is at `address`. Nothing until it has started its loop.
std::optional<Recipe::ThreadValues> thread_values(const Vm& vm, Address address, const Memory& memory);

}  // namespace hotline::beam
