#pragma once

#include "capture/recipe.h"
#include "runtimes/php/memory/allocator.h"
#include "runtimes/php/vm.h"

namespace hotline::php {

inline constexpr uint32_t kMaxRecipeFrames = 3000;
// How far the opline register may have moved on while a handler still runs.
inline constexpr uint32_t kOplinesBehind = 2;

// With Lasting::nothing, no name depends on reading the process later. With an allocator, it copies
// the heap too.
Recipe make_recipe(const Vm& vm, Lasting lasting, const std::optional<Allocator>& allocator = {});

}  // namespace hotline::php
