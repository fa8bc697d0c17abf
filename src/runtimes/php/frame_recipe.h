#pragma once

#include "capture/recipe.h"
#include "runtimes/php/vm.h"

namespace hotline::php {

inline constexpr uint32_t kMaxRecipeFrames = 3000;
// How far the opline register may have moved on while a handler still runs.
inline constexpr uint32_t kOplinesBehind = 2;

enum class Detail {
  // The names and the saved opline of every frame: nothing depends on reading the process later.
  every_frame,
  // Only of functions that may be freed, and their addresses reused, before the sample is read. See Vm.
  fleeting_frames,
};

Recipe make_recipe(const Vm& vm, Detail detail);

}  // namespace hotline::php
