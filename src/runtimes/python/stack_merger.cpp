#include "runtimes/python/stack_merger.h"

#include <algorithm>

#include "base/text.h"

namespace hotline::python {
namespace {

bool is_generated(const WalkedFrame& frame) { return frame.mapping != nullptr && !frame.mapping->image; }

}  // namespace

void StackMerger::survey_native_frames(Walk& walk) {
  interleaver_.begin(walk);
  interpreters_.clear();
  landmarks_.clear();
  for (size_t index = 0; index < interleaver_.native().size(); ++index) {
    if (vm_.in_interpreter(interleaver_.code_address(index))) interpreters_.push_back(index);
  }
}

void StackMerger::label(Walk& walk, bool was_copied) {
  survey_native_frames(walk);
  interleaver_.end_without_runs(interpreters_, was_copied ? inconsistent_ : uncopied_);
}

// Anchors must ascend the stack, and leave out no call of the interpreter between them.
bool StackMerger::find_anchors(const Walk& walk, const FrameChain& chain) {
  const size_t beyond = interleaver_.native().size();
  anchors_.clear();
  auto interpreter = interpreters_.begin();
  Address inner = walk.snapshot().registers.sp();
  for (const FrameChain::Run& run : chain.runs()) {
    if (run.anchor != 0 && run.anchor < std::exchange(inner, run.anchor)) return false;
    const size_t anchor = interleaver_.anchor_at(run.anchor, anchors_.empty() ? 0 : anchors_.back());
    if (anchor == beyond && run.anchor != 0 && walk.truncation().empty()) return false;
    // The innermost call may be starting or ending, and so have no run.
    size_t skipped = 0;
    for (; interpreter != interpreters_.end() && *interpreter <= anchor; ++interpreter)
      skipped += *interpreter < anchor;
    if (run.anchor != 0 && skipped > (anchors_.empty() ? 1 : 0)) return false;
    anchors_.push_back(anchor);
  }
  return true;
}

// Other JITs run beneath Python too, as Numba's does, and keep their caller's line. Python's own is on if
// some function has executors.
bool StackMerger::has_jit_code(const FrameChain& chain) {
  constexpr size_t kMostAsked = 16;
  const Pointer executors = vm_.layout().executors;
  if (jit_is_on_ || executors == 0 || host_.now() < next_look_for_jit_) return jit_is_on_;
  const auto frames = chain.frames().first(std::min(chain.frames().size(), kMostAsked));
  jit_is_on_ = std::ranges::any_of(frames, [&](const ChainedFrame& frame) {
    return executors.read(host_.target().memory, frame.code).value_or(0) != 0;
  });
  next_look_for_jit_ = host_.now() + kMillisecond;
  if (jit_is_on_) {
    host_.note(
        "Python's JIT does not say which line it runs, so that time has its function alone; for lines, "
        "profile with PYTHON_JIT=0");
  }
  return jit_is_on_;
}

// Hides the code of Python's JIT, and says whether the innermost frame is running any.
bool StackMerger::claim_jit_code(Walk& walk, const FrameChain& chain) {
  const std::span<WalkedFrame> native = interleaver_.native();
  const auto running = std::ranges::find_if(chain.runs(), [](const auto& run) { return run.end != 0; });
  const size_t innermost_anchor =
      running == chain.runs().end() ? 0 : anchors_[running - chain.runs().begin()];
  bool runs_jit_code = false;
  for (size_t index = 0; index < native.size(); ++index) {
    WalkedFrame& frame = native[index];
    if (!is_generated(frame)) continue;
    const bool may_be_pythons = index + 1 == native.size() || interleaver_.is_vm(index + 1);
    if (!may_be_pythons || !has_jit_code(chain)) continue;
    runs_jit_code |= index < innermost_anchor;
    frame = {.location = walk.frame_for(jit_code_).location, .vm_frame = true};
  }
  return runs_jit_code;
}

void StackMerger::push(Walk& walk, const ChainedFrame& frame, const CodeFinder::Place* place) {
  if (place == nullptr) return walk.push(unnamed_);
  const Purpose purpose = place->purpose;
  if (purpose == Purpose::shim) return;
  walk.push(place->site);
  if (purpose == Purpose::none) return;
  landmarks_.push_back({purpose, frame, place->site.frames()[0].function});
  // Tracebacks leave these out too.
  walk.frames().back().vm_frame = purpose == Purpose::imports || purpose == Purpose::helps_to_import;
  if (purpose == Purpose::imports) walk.push(importing_);
}

// A program that embeds Python keeps its frames. Those of the `python` command are the same in every stack,
// and those beyond a greenlet's first frame are left over from the one that started it.
kit::Beneath StackMerger::beneath_root() {
  const std::span<WalkedFrame> native = interleaver_.native();
  const Mapping* previous = nullptr;
  for (const WalkedFrame& frame : native.subspan(std::min(anchors_.back(), native.size()))) {
    if (frame.mapping == nullptr || frame.mapping == std::exchange(previous, frame.mapping)) continue;
    const std::string_view name = base_name(frame.mapping->path);
    if (name.starts_with("_greenlet.") || (name.starts_with("python") && &frame == &native.back()))
      return kit::Beneath::nothing;
  }
  return kit::Beneath::instruction;
}

bool StackMerger::merge(Walk& walk, const FrameChain& chain, bool is_collecting) {
  using Stage = CodeFinder::Stage;
  constexpr size_t kMostPrefetched = 128;
  for (const ChainedFrame& frame : chain.frames().first(std::min(chain.frames().size(), kMostPrefetched)))
    finder_.prefetch(frame);
  survey_native_frames(walk);
  if (!find_anchors(walk, chain)) {
    interleaver_.end_without_runs(interpreters_, inconsistent_);
    return false;
  }
  Stage stage = claim_jit_code(walk, chain) ? Stage::running_jit_code : Stage::running;
  finder_.begin_sample(walk.memory());
  size_t next = 0;
  for (size_t run = 0; run < anchors_.size(); ++run) {
    for (const size_t first = next; next < chain.runs()[run].end; ++next) {
      const ChainedFrame& frame = chain.frames()[next];
      const CodeFinder::Place* place = finder_.find(frame, std::exchange(stage, Stage::calling));
      if (next == first) {
        const bool may_call = place == nullptr || place->may_call;
        interleaver_.start_run(anchors_[run], may_call ? kit::Beneath::builtin : kit::Beneath::instruction);
        if (next == 0 && is_collecting && anchors_[run] > 0) walk.push(collecting_);
      }
      push(walk, frame, place);
    }
  }
  interleaver_.start_run(interleaver_.native().size(), beneath_root());
  if (chain.is_cut()) walk.truncate("Python stack too deep to copy");
  return true;
}

}  // namespace hotline::python
