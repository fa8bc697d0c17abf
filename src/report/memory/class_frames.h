#pragma once

#include "profile/profile.h"

namespace hotline {

// Ends each stack that allocates a known class with a frame of its name, for formats that have only stacks.
void add_class_frames(Profile& profile);

}  // namespace hotline
