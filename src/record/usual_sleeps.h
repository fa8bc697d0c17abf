#pragma once

#include "pipeline/pipeline.h"

namespace hotline {

// Many waits for locks end while their stacks are copied, and leaving them out would blame the long ones for
// all. But a sleeper's registers are read at one instant, and they tell which of its usual sleeps it was in.
// This keeps those of one thread, from its first wait for a lock on.
class UsualSleeps {
 public:
  using Stack = Pipeline::WalkedStack;

  // What is certain of a sleep that may have ended before it was read.
  struct Glimpse {
    Glimpse(const Snapshot& sleeper, Nanoseconds begun);

    std::tuple<Address, Address, uint64_t> registers;  // pc, sp, and the futex or descriptor.
    Nanoseconds from;                                  // They were read between these times.
    Nanoseconds until;
    Stack stack;  // Right only if the sleep lasted until `walked_at`.
    Nanoseconds walked_at = 0;
  };

  bool empty() const { return latest_first_.empty(); }
  bool has_met_a_lock_since(Nanoseconds time) const { return latest_lock_wait_ > time; }
  // For a sleep that outlasted its reading.
  void add(const Glimpse& glimpse);
  std::optional<Stack> recognise(const Glimpse& glimpse) const;
  // For one that did not, and that was not recognised.
  void add_stranger() { ++others_; }
  // For sleeps that nothing is known of, if the thread has hardly been seen to sleep on anything but locks:
  // its latest such wait, with no time at which the lock was read.
  std::optional<Stack> wait_for_some_lock() const;

 private:
  std::vector<std::pair<decltype(Glimpse::registers), Stack>> latest_first_;
  Nanoseconds latest_lock_wait_ = 0;
  uint64_t lock_waits_ = 0;
  uint64_t others_ = 0;
};

}  // namespace hotline
