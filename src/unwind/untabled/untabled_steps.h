#pragma once

#include <absl/container/flat_hash_map.h>

#include "unwind/untabled/way_out.h"
#include "unwind/walk.h"

namespace hotline {

// Steps out of frames that have no unwind rules. A step counts only if it leads to an address that follows a
// call.
class UntabledSteps {
 public:
  // The frame at hand has been pushed. Its mapping has a readable binary, or generated code.
  Step step(Walk& walk);

 private:
  Step step_in_binary(Walk& walk);
  Step step_in_generated_code(Walk& walk);
  Step step_unproven(Walk& walk);
  const WayOut* way_near_frame_edge(const Walk& walk);

  const WayOut by_frame_pointer_ = by_frame_pointer();
  const Site skipped_frames_{unknown_frame("perhaps frames without a frame pointer")};
  absl::flat_hash_map<std::vector<uint8_t>, WayOut> generated_ways_;  // By the code that lies ahead.
};

// Whether pc() is the first byte of a function and follows no call. makecontext() plants such a return
// address as the root of a coroutine.
bool is_planted_return_address(const Walk& walk);

// The frame pointer of a calling frame when it is not known, as for a sleeper read without privileges, from
// the size of the function's frame.
std::optional<Address> recover_frame_pointer(const Walk& walk);

}  // namespace hotline
