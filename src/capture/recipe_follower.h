#pragma once

#include "capture/recipe.h"

namespace hotline {

// Whoever copies memory at the instant of a sample.
class RecipeFollower {
 public:
  virtual ~RecipeFollower() = default;
  virtual void set_recipe(uint32_t pid, const Recipe& recipe) = 0;
  virtual void drop_recipe(uint32_t pid) = 0;
  // All zero is the same as none.
  virtual void set_thread_values(uint32_t pid, uint32_t tid, const Recipe::ThreadValues& values) = 0;
};

}  // namespace hotline
