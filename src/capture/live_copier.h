#pragma once

#include <map>
#include <memory>

#include "capture/recipe.h"
#include "capture/snapshot.h"

struct follow_state;

namespace hotline {

// Where a thread's own stack may end.
struct StackBounds {
  Address main_stack_top = 0;
  Address fs_base = 0;
  Address thread_stack_start = 0;  // Of the mapping that holds fs_base; LiveCopier finds it when needed.
};

// Takes snapshots from user space, of threads that hold still: stopped by ptrace, or asleep.
class LiveCopier {
 public:
  LiveCopier();
  LiveCopier(LiveCopier&&) noexcept;
  ~LiveCopier();

  // Adds the stack, and what `recipe` names if there is one, to a snapshot that has only its registers.
  // The result is in wire format, and lasts until the next call.
  Bytes copy(const Snapshot& snapshot, StackBounds& bounds, const Recipe* recipe,
             const Recipe::ThreadValues& values);

 private:
  std::unique_ptr<follow_state> state_;
};

// The recipes in force, for those who follow them in user space.
struct RecipeBook {
  void set_thread_values(uint32_t tid, const Recipe::ThreadValues& values);
  // Until the recorder has heard of a fork, the recipe of the process that it was `forked_from` is right for
  // it.
  Bytes copy(LiveCopier& copier, const Snapshot& snapshot, StackBounds& bounds,
             uint32_t forked_from = 0) const;

  std::map<uint32_t, Recipe> by_process;
  std::map<uint32_t, Recipe::ThreadValues> values_by_thread;
};

}  // namespace hotline
