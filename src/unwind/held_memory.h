#pragma once

#include <absl/container/btree_map.h>

#include <functional>
#include <optional>

#include "base/address.h"
#include "profile/profile.h"

namespace hotline {

// The sampled blocks that one process has not freed. They become its samples of the measure `live`.
class HeldMemory {
 public:
  // In the place of any blocks that it overlaps.
  void take(Address start, uint64_t size, const Sample& sample);
  // Drops each block that the range overlaps.
  void release(Address start, uint64_t size = 1);
  // For a runtime that keeps its own books: it takes the block at `start` out, and adds what is to be
  // reported.
  std::optional<Sample> withdraw(Address start);
  void add(const Sample& sample) { added_.push_back(sample); }
  // Gives each once, since the samples' ids last for one profile.
  std::vector<Sample> take_samples();
  // Holds the blocks of those again, with what `renew` makes of their samples for the next profile.
  void carry_over(const std::function<Sample(const Sample&)>& renew);

 private:
  struct Block {
    Address end = 0;
    Sample sample;
  };

  absl::btree_map<Address, Block> blocks_;
  absl::btree_map<Address, Block> reported_;
  std::vector<Sample> added_;
};

}  // namespace hotline
