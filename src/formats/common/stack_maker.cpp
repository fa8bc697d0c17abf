#include "formats/common/stack_maker.h"

#include <algorithm>

#include "formats/common/imported.h"

namespace hotline {

StackMaker::FrameId StackMaker::join(FrameId inner, FrameId outer) {
  if (inner == FrameId::none) return outer;
  FrameId& run = joined_[{inner, outer}];
  if (run == FrameId::none) run = runs_.add({runs_[outer].outermost, inner});
  return run;
}

LocationId StackMaker::location_of(FrameId run) {
  if (runs_[run].location != LocationId::none) return runs_[run].location;
  Location location{.module = builder_.profile()[runs_[run].outermost.function].module};
  for (FrameId id = run; id != FrameId::none; id = runs_[id].inner)
    location.frames.push_back(runs_[id].outermost);
  location.frames.front().inlined = false;  // A stack may be cut in the middle of a run.
  std::ranges::reverse(location.frames);
  return runs_[run].location = builder_.location(std::move(location));
}

StackId StackMaker::stack(std::span<const FrameId> frames, StackId root) {
  check_stack_depth(frames.size());
  check_stack_count(builder_.profile());
  locations_.clear();
  FrameId run{};
  for (const FrameId frame : frames) {
    run = join(run, frame);
    if (!runs_[frame].outermost.inlined) locations_.push_back(location_of(std::exchange(run, {})));
  }
  if (run != FrameId::none) locations_.push_back(location_of(run));
  for (size_t i = locations_.size(); i-- > 0;) root = builder_.stack(root, locations_[i]);
  return root;
}

StackId StackMaker::truncated_root(std::string_view why) {
  return builder_.stack(StackId::none, builder_.location({truncated_frame(why)}));
}

}  // namespace hotline
