#pragma once

#include "capture/recipe_follower.h"
#include "pipeline/journal.h"
#include "unwind/collector.h"
#include "unwind/runtime.h"

namespace hotline {

// What all observed processes share.
struct SharedState {
  static constexpr size_t kMaxNotes = 100;

  // Adds it to the profile, once.
  void note(std::string text);

  const Runtimes& runtimes;
  Machine& machine;
  Journal* journal = nullptr;
  RecipeFollower* follower = nullptr;
  bool measures_memory = false;
  BreakpointSetter* breakpoints = nullptr;  // A replay has none.
  std::shared_ptr<const FileOrigin> origin;
  bool own_children = false;  // All descend from a command that we started.
  Collector collector;
  std::vector<std::string> notes;
  Nanoseconds hurry_until = 0;
};

}  // namespace hotline
