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
    StackId doubtful_stack{};
  };

  bool empty() const { return latest_first_.empty(); }
  // For a sleep that outlasted its reading.
  void add(const Glimpse& glimpse, const Stack& stack);
  std::optional<Stack> recognise(const Glimpse& glimpse) const;

 private:
  std::vector<std::pair<decltype(Glimpse::registers), Stack>> latest_first_;
};

}  // namespace hotline
