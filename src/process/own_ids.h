#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "process/machine.h"

namespace hotline {

// In a pid namespace of its own, a process knows its threads by other ids than we do.
class OwnIds {
 public:
  explicit OwnIds(uint32_t pid, Machine& machine = Machine::live());

  bool differ() const { return differ_; }
  // 0 if that has to be asked of a thread that is gone.
  uint32_t own_id_of(uint32_t tid) const;
  // Our id for it. Where they differ, 0 unless learn() has last found it.
  uint32_t thread_with(uint32_t own_id) const;
  // Asks those that are new, and forgets all that are not among them.
  void learn(std::span<const uint32_t> living_threads);

 private:
  Machine& machine_;
  bool differ_ = false;
  absl::flat_hash_map<uint32_t, uint32_t> by_own_id_;
};

}  // namespace hotline
