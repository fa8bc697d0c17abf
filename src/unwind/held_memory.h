#pragma once

#include <absl/container/btree_map.h>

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
  // What is held now is to be reported, and not what is held at the end.
  void mark() { marked_ = held(); }
  // Forgets everything, since the samples' ids last for one profile.
  std::vector<Sample> take_samples();

 private:
  struct Block {
    Address end = 0;
    Sample sample;
  };

  std::vector<Sample> held() const;

  absl::btree_map<Address, Block> blocks_;
  std::optional<std::vector<Sample>> marked_;
};

}  // namespace hotline
