#pragma once

#include "profile/profile.h"

namespace hotline {

// Ends each stack of `alloc` and `live` at the code that asked for the memory. Otherwise all of it would be
// the `self` of malloc, or of a VM's slow path. It only adds stacks, so other samples keep theirs.
void hide_allocator_frames(Profile& profile);

}  // namespace hotline
