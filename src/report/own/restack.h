#pragma once

#include "report/own/attribution.h"

namespace hotline {

struct Restacking {
  enum class Frames {
    all,
    from_own,  // Each stack starts at its outermost own frame.
    only_own,  // It has its own frames, and beneath them the callee that Charge::via names.
  };
  Frames frames{};
  bool beneath_activity = false;  // A first frame names the sample's activity.
};

// The profile with other stacks. Unless all frames are kept, one without own code becomes a single frame: its
// activity, or "[libraries]". Functions keep their ids.
Profile restack(Profile profile, const Attribution& attribution, Restacking how);

}  // namespace hotline
