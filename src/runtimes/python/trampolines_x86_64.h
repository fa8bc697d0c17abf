#pragma once

#include <absl/container/flat_hash_map.h>

#include "runtimes/kit/fields.h"
#include "runtimes/python/layout.h"
#include "unwind/walk.h"

namespace hotline::python {

// With -X perf, each function calls the interpreter through a copy of a few instructions, so that perf can
// name it by address. The copies have no unwind tables.
class Trampolines {
 public:
  // If the frame at hand is one, pushes it as a vm_frame and moves to its caller.
  Step step(Walk& walk);

 private:
  enum class State : uint8_t { no_trampoline, nothing_pushed, padding_pushed, frame_pointer_pushed };

  static State state_at(const Memory& live, Address pc);

  absl::flat_hash_map<Address, State> states_;
  const Site site_{named_frame("[perf trampoline]", FrameKind::stub, kRuntime)};
};

}  // namespace hotline::python
