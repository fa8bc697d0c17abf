#pragma once

#include "runtimes/beam/memory/allocations.h"
#include "runtimes/beam/memory/census.h"

namespace hotline::beam {

// All that --alloc adds for one node.
class NodeMemory {
 public:
  NodeMemory(RuntimeHost& host, const Memory& live, const Vm& vm, const HeapLayout& layout,
             KnownNames& names);

  uint32_t process_size() const { return layout_.size(); }
  // What a hit needs beyond a sample of time.
  void extend(Recipe& recipe, Recipe::Value scheduler, Recipe::Value process) const;
  // Once that recipe is in force.
  void set_breakpoints();
  void add_scheduler(uint32_t tid, SchedulerKind kind, Address record);

  void poll();
  void on_breakpoint(const Snapshot& hit);
  void end_profile();

 private:
  const HeapLayout layout_;
  Census census_;
  std::optional<Allocations> allocations_;
};

}  // namespace hotline::beam
