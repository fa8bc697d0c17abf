#include "capture/recipe_set.h"

#include <algorithm>

#include "base/error.h"

namespace hotline {

Recipe RecipeSet::set(size_t runtime, const Recipe& recipe) {
  std::map<size_t, Recipe> wanted = recipes_;
  wanted[runtime] = recipe;
  Recipe all = combine(wanted);
  recipes_ = std::move(wanted);
  return all;
}

std::optional<Recipe> RecipeSet::remove(size_t runtime) {
  return recipes_.erase(runtime) != 0 ? std::optional(combine(recipes_)) : std::nullopt;
}

Recipe RecipeSet::combine(const std::map<size_t, Recipe>& recipes) {
  Recipe all;
  if (!recipes.empty()) all.limit_foreign_stack(0);
  for (const auto& [runtime, recipe] : recipes)
    all.append(recipe, recipe.uses_thread_values() ? first_thread_value(runtime) : 0);
  return all;
}

unsigned RecipeSet::first_thread_value(size_t runtime) {
  const size_t place = std::ranges::find(thread_value_users_, runtime) - thread_value_users_.begin();
  if ((place + 1) * Recipe::kOwnThreadValues > RECIPE_STACK_TOP_VALUE)
    fail("the runtimes of a process need more values for each thread than a recipe holds");
  if (place == thread_value_users_.size()) thread_value_users_.push_back(runtime);
  return place * Recipe::kOwnThreadValues;
}

const Recipe::ThreadValues& RecipeSet::set_thread_values(size_t runtime, uint32_t tid,
                                                         const Recipe::ThreadValues& own) {
  const unsigned first = first_thread_value(runtime);
  Recipe::ThreadValues& all = thread_values_[tid];
  std::copy_n(own.begin(), Recipe::kOwnThreadValues, all.begin() + first);
  if (own[RECIPE_STACK_TOP_VALUE] != 0) all[RECIPE_STACK_TOP_VALUE] = own[RECIPE_STACK_TOP_VALUE];
  return all;
}

}  // namespace hotline
