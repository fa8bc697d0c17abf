#pragma once

#include <absl/container/flat_hash_map.h>

#include "runtimes/python/frame_chain.h"

namespace hotline::python {

// The asyncio task that a thread is running. From 3.14 its state has it. Before, it is found through the
// frame of Handle._run, whose callback steps or wakes the task.
class Tasks {
 public:
  Tasks(const Memory& live, const Vm& vm)
      : live_(live), vm_(vm), layout_(vm.layout()), name_(layout_.task_name) {}

  // Each says whether the recipe must be written anew.
  bool look_at(const Mapping& mapping);
  bool learn_of_handle(const ChainedFrame& frame);

  void copy_running_task(Recipe& recipe, Recipe::Value state) const;
  void copy_task_of_handle(Recipe& recipe, Recipe::Value frame, Recipe::Value code) const;

  // `handle` is the innermost frame of Handle._run, or null.
  void name_task(Walk& walk, const PythonThread& thread, const ChainedFrame* handle);

 private:
  enum class Kind : uint8_t { other, task, text, number };

  void copy_task(Recipe& recipe, Recipe::Value task) const;
  Address task_of_handle(const Memory& sample, const ChainedFrame& frame) const;
  Kind kind_of(const Memory& sample, Address object);

  const Memory& live_;
  const Vm& vm_;
  const Layout& layout_;
  Pointer name_;
  Pointer running_task_;                        // In a thread's state; 0 until _asyncio is loaded.
  Address handle_code_ = 0;                     // 0 until it is seen.
  absl::flat_hash_map<Address, Kind> kinds_;    // By type.
  std::pair<std::string, std::string> latest_;  // A name, and the task that it gives.
};

}  // namespace hotline::python
