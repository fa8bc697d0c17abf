#include "runtimes/python/frame_chain.h"

#include <algorithm>
#include <bit>

#include "runtimes/python/frame_recipe.h"

namespace hotline::python {

bool FrameChain::read(const Walk& walk, const PythonThread& thread) {
  frames_.clear();
  runs_.clear();
  is_cut_ = false;
  if (!read_frames(walk, thread)) return false;
  if (!layout_.has_entry_frames() && !divide_at_c_frames(walk.memory(), thread[layout_.c_frame]))
    return false;
  const bool all_are_in_runs = !runs_.empty() && runs_.back().end == frames_.size();
  if (!all_are_in_runs && !is_cut_ && !walk.snapshot().stack_cut) return false;
  if (!all_are_in_runs) runs_.push_back({.end = frames_.size()});
  return true;
}

bool FrameChain::read_frames(const Walk& walk, const PythonThread& thread) {
  const SnapshotMemory& memory = walk.memory();
  const Address chunk = layout_.stack_chunk != 0 ? thread[layout_.stack_chunk] : 0;
  const Bytes block = memory.view(chunk, 1);
  const Address end = layout_.base_frame != 0 ? thread[layout_.base_frame] : 0;
  Address callee_in_block = UINT64_MAX;
  Address milestone = 0;  // A cycle comes back to it.
  size_t count = 0;
  for (Address address = thread.innermost_frame(); address != 0 && address != end;) {
    if (address == milestone) return false;
    if (std::has_single_bit(++count)) milestone = address;
    kit::Record frame{address, slice(block, address - chunk, layout_.frame_size())};
    if (!frame.bytes.empty() && address >= std::exchange(callee_in_block, address)) return false;
    if (frame.bytes.empty()) frame.bytes = memory.view(address, layout_.frame_size());
    if (frame.bytes.empty() || count > kMostFrames)
      return is_cut_ = walk.snapshot().recipe_cut || count > kMostFrames;

    if (layout_.has_entry_frames() && frame[layout_.owner] >= kOwnedByInterpreter) {
      runs_.push_back({frames_.size(), address});
    } else {
      frames_.push_back({.address = address,
                         .code = frame[layout_.code] & kReferenceMask,
                         .position = layout_.minor() == 10 ? frame[kit::FieldOf<uint32_t>(layout_.position)]
                                                           : frame[Pointer(layout_.position)],
                         .bytecode_copy = layout_.bytecode_copy != 0 ? frame[layout_.bytecode_copy] : 0});
    }
    address = frame[layout_.caller];
  }
  return true;
}

// Before 3.12 each call of the interpreter links a small structure on the C stack. The last is the root,
// which lies elsewhere and has no frames.
bool FrameChain::divide_at_c_frames(const SnapshotMemory& memory, Address c_frame) {
  size_t end = 0;
  while (const std::optional<Address> caller = memory.word(c_frame + layout_.c_frame_caller)) {
    if (*caller == 0) break;
    if (!runs_.empty() && c_frame <= runs_.back().anchor) return false;
    if (layout_.c_frame_frame != 0) {
      // Its run reaches up to the frame that its caller's is running.
      const Address next = memory.word(*caller + layout_.c_frame_frame).value_or(0);
      while (end < frames_.size() && frames_[end].address != next) ++end;
      if (end == frames_.size() && next != 0 && !is_cut_) return false;
    }
    runs_.push_back({end, c_frame});
    c_frame = *caller;
  }
  if (layout_.c_frame_frame != 0) return true;
  // In 3.10 a run is one frame. The innermost of either list may be ahead of the other, so they pair from
  // the root.
  const ptrdiff_t extra_frames = is_cut_ ? 0 : std::ssize(frames_) - std::ssize(runs_);
  for (ptrdiff_t run = 0; run < std::ssize(runs_); ++run)
    runs_[run].end = std::clamp<ptrdiff_t>(run + 1 + extra_frames, 0, std::ssize(frames_));
  return true;
}

}  // namespace hotline::python
