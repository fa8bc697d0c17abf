#pragma once

#include "runtimes/python/thread_state.h"

namespace hotline::python {

struct ChainedFrame {
  Address address = 0;
  Address code = 0;
  uint64_t position = 0;  // See Layout::position.
  uint32_t bytecode_copy = 0;
};

// A sample's Python frames from the innermost, in runs: one for each call of the interpreter.
class FrameChain {
 public:
  struct Run {
    size_t end = 0;      // In frames(). A run has none while the interpreter is starting or ending.
    Address anchor = 0;  // Something that lies in that call's C frame; 0 if the sample does not reach it.
  };

  explicit FrameChain(const Layout& layout) : layout_(layout) {}

  // False if the thread was stopped half way through linking or unlinking a frame.
  bool read(const Walk& walk, const PythonThread& thread);

  std::span<const ChainedFrame> frames() const { return frames_; }
  std::span<const Run> runs() const { return runs_; }
  // Whether the outermost frames are missing, for want of room in the sample.
  bool is_cut() const { return is_cut_; }

 private:
  bool read_frames(const Walk& walk, const PythonThread& thread);
  bool divide_at_c_frames(const SnapshotMemory& memory, Address c_frame);

  const Layout& layout_;
  std::vector<ChainedFrame> frames_;
  std::vector<Run> runs_;
  bool is_cut_ = false;
};

}  // namespace hotline::python
