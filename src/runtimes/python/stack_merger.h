#pragma once

#include "runtimes/kit/interleaver.h"
#include "runtimes/python/code_finder.h"
#include "unwind/runtime.h"

namespace hotline::python {

// Puts each run of Python frames at the native frame that holds its anchor.
class StackMerger {
 public:
  // A frame of the latest stack that has a purpose.
  struct Landmark {
    Purpose purpose;
    ChainedFrame frame;
    std::shared_ptr<const SiteFunction> function;
  };

  StackMerger(RuntimeHost& host, const Vm& vm, const Image& image, CodeFinder& finder)
      : host_(host), vm_(vm), finder_(finder), interleaver_(image) {}

  // False if the chain does not fit the native stack; that then has labels in its place.
  bool merge(Walk& walk, const FrameChain& chain, bool is_collecting);
  // For a sample without Python's frames, or with a chain that cannot be believed.
  void label(Walk& walk, bool was_copied);

  // From the innermost.
  std::span<const Landmark> landmarks() const { return landmarks_; }

 private:
  void survey_native_frames(Walk& walk);
  bool find_anchors(const Walk& walk, const FrameChain& chain);
  bool claim_jit_code(Walk& walk, const FrameChain& chain);
  bool has_jit_code(const FrameChain& chain);
  void push(Walk& walk, const ChainedFrame& frame, const CodeFinder::Place* place);
  kit::Beneath beneath_root();

  RuntimeHost& host_;
  const Vm& vm_;
  CodeFinder& finder_;
  kit::Interleaver interleaver_;
  bool jit_is_on_ = false;
  Nanoseconds next_look_for_jit_ = 0;

  // Of the sample at hand.
  std::vector<size_t> interpreters_;  // Native frames.
  std::vector<size_t> anchors_;       // The native frame of each run.
  std::vector<Landmark> landmarks_;

  const Site collecting_{named_frame("[garbage collection]", FrameKind::activity, kRuntime)};
  const Site importing_{named_frame("[importing]", FrameKind::activity, kRuntime)};
  const Site jit_code_{named_frame("[JIT code]", FrameKind::jit, kRuntime)};
  const Site unnamed_{unknown_frame("Python code that was gone before it was read", kRuntime)};
  const Site uncopied_{unknown_frame("Python frames were not copied", kRuntime)};
  const Site inconsistent_{unknown_frame("Python was between two frames", kRuntime)};
};

}  // namespace hotline::python
