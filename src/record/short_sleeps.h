#pragma once

#include <functional>
#include <map>

#include "pipeline/pipeline.h"

namespace hotline {

// Shares out the sleeps of one thread that ended before their stacks could be read. Their time goes to the
// caught sleeps of about the same length, by how many missed ones each stands for: a sleep is caught if a
// tick falls in it and it outlasts the reading, and one with odds p stands for 1/p - 1 others.
class ShortSleeps {
 public:
  using Stack = Pipeline::WalkedStack;

  struct Reading {
    Nanoseconds tick_length = 0;  // Of the tick in which the sleep began.
    Nanoseconds delay = 0;        // From that tick's end until the stack was read.
  };

  void add_missed(Nanoseconds length) { of_length(length).missed += length; }
  void add_caught(const Stack& stack, Nanoseconds length, const Reading& reading, Nanoseconds end);
  // Calls `charge` for each share of the missed time. Gives the time of those that no caught sleep is like.
  Nanoseconds share_out(const std::function<void(const Stack&, Nanoseconds length, Nanoseconds end)>& charge);

 private:
  struct Caught {
    Stack stack;
    double weight = 0;
    Nanoseconds end = 0;
  };
  struct Alike {
    Nanoseconds missed = 0;
    std::vector<Caught> caught;
  };

  Alike& of_length(Nanoseconds length);

  std::map<uint64_t, Alike> by_octave_;
};

}  // namespace hotline
