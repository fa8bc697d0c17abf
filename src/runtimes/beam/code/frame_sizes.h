#pragma once

#include <optional>
#include <vector>

#include "base/address.h"
#include "base/bytes.h"

namespace hotline::beam {

// How many bytes a routine has put on the Erlang stack, at each of its instructions.
//
// A frame's slots are left as they are until its first call, and what they hold meanwhile is often
// an old return address. So the innermost frame must be stepped over by its size, never searched.
class FrameSizes {
 public:
  struct Routine {
    Bytes block;  // The whole module, which has the jump tables.
    Address block_start = 0;
    size_t entry = 0;  // Offsets in `block`.
    size_t end = 0;
    size_t functions_end = 0;  // A jump out of the routine to a lower offset is a tail call.
    // Such a function never frees its slots, so paths of different sizes may meet. Between setting
    // up and leaving its frame it has no size here.
    bool has_frame_pointer = false;
  };

  explicit FrameSizes(const Routine& routine);

  // Before the instruction that covers `offset` of the block; zero before the entry.
  // Nothing if unknown, or if the return address is gone.
  std::optional<uint32_t> at(size_t offset) const;

 private:
  struct Stretch {
    uint32_t offset;
    int32_t size;  // Negative when there is none.
  };

  std::vector<Stretch> stretches_;
};

}  // namespace hotline::beam
