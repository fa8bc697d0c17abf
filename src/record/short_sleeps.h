#pragma once

#include <functional>

#include "pipeline/pipeline.h"

namespace hotline {

// Shares out the sleeps of one thread that ended before their stacks could be read.
//
// A sleep is caught if a tick falls in it and it outlasts the reading, so the odds of each caught one are
// known. One with odds p stands for 1/p of its kind, of which 1/p - 1 were missed.
class ShortSleeps {
 public:
  using Stack = Pipeline::WalkedStack;

  struct Reading {
    Nanoseconds tick_length = 0;  // Of the tick in which the sleep began.
    Nanoseconds delay = 0;        // From that tick's end until the stack was read.
  };

  void add_missed(Nanoseconds length) { missed_ += length; }
  void add_caught(const Stack& stack, Nanoseconds length, const Reading& reading, Nanoseconds end);
  // Calls `charge` for each share of the missed time. Gives what the caught sleeps cannot account for.
  Nanoseconds share_out(const std::function<void(const Stack&, Nanoseconds length, Nanoseconds end)>& charge);

 private:
  struct Caught {
    Stack stack;
    double stands_for = 0;  // Missed time.
    Nanoseconds end = 0;
  };

  Nanoseconds missed_ = 0;
  std::vector<Caught> caught_;
};

}  // namespace hotline
