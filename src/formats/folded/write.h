#pragma once

#include "formats/common/text_output.h"
#include "profile/profile.h"

namespace hotline {

struct FoldedOptions {
  bool lines = false;  // "mix (src/hash.c:12)" in place of "mix".
  // Frames to put above the root, in this order.
  bool process = false;
  bool thread = false;
  bool task = false;
};

// One line for each distinct stack, sorted by frame.
void write_folded(const Profile& profile, const FoldedOptions& options, const TextSink& sink);

}  // namespace hotline
