#pragma once

#include <map>
#include <vector>

#include "capture/recipe.h"

namespace hotline {

// The recipes of one process, one for each runtime in it, as the single recipe that a back end follows.
// A runtime is known by any number. What throws, for want of room, leaves the others' recipes in force.
class RecipeSet {
 public:
  Recipe set(size_t runtime, const Recipe& recipe);
  // Nothing if that runtime had no recipe.
  std::optional<Recipe> remove(size_t runtime);

  // Gives the thread's values for all runtimes.
  const Recipe::ThreadValues& set_thread_values(size_t runtime, uint32_t tid,
                                                const Recipe::ThreadValues& own);
  void remove_thread(uint32_t tid) { thread_values_.erase(tid); }

 private:
  unsigned first_thread_value(size_t runtime);
  Recipe combine(const std::map<size_t, Recipe>& recipes);

  std::map<size_t, Recipe> recipes_;
  std::vector<size_t> thread_value_users_;
  std::map<uint32_t, Recipe::ThreadValues> thread_values_;
};

}  // namespace hotline
