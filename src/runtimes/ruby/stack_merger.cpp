#include "runtimes/ruby/stack_merger.h"

#include <algorithm>

namespace hotline::ruby {

using kit::Beneath;

Execution StackMerger::survey(Walk& walk, bool has_seen_jit) {
  interleaver_.begin(walk);
  entries_.clear();
  placed_ = 0;
  std::optional<Execution> innermost;
  const std::span<WalkedFrame> native = interleaver_.native();
  for (size_t index = 0; index < native.size(); ++index) {
    const Address address = in_file(index);
    const bool is_entry = vm_.interpreter.entry.contains(address);
    if (is_entry) entries_.push_back(index);
    if (innermost) continue;
    if (native[index].vm_frame) {
      innermost = {.by = Execution::By::jit};
    } else if (vm_.interpreter.loop.contains(address)) {
      innermost = {.in_loop = address, .is_interrupted = index == 0};
    } else if (is_entry) {
      innermost.emplace();
    }
  }
  return innermost.value_or(
      Execution{.by = has_seen_jit ? Execution::By::unknown : Execution::By::interpreter});
}

void StackMerger::merge(Walk& walk, const CallStack& stack, Activity activity) {
  const std::vector<StackFrame>& frames = stack.frames();
  if (activity == Activity::none) activity = activity_of_native_frames();
  // As the VM or a thread starts and ends, the C frames are all there is to see.
  if (frames.empty() && activity == Activity::none) return mark_missing_frames();
  const size_t runs = std::ranges::count(frames, true, &StackFrame::ends_run);
  interleaver_.pair_runs(entries_, stack.truncation().empty() ? std::optional(runs) : std::nullopt);

  size_t anchor = interleaver_.next_anchor();
  if (activity != Activity::none) put_activity(walk, activities_[static_cast<int>(activity) - 1], anchor);
  for (auto frame = frames.begin(); frame != frames.end(); ++frame) {
    if (frame->is_c) {
      const bool is_called_by_c = frame + 1 != frames.end() && frame[1].is_c;
      placed_ = end_of_c_function(*frame, is_called_by_c, anchor);
      // A rule for `synchronize` would cover its block's waits too. Its condition variable would pass for a
      // queue's.
      const bool waits_for_lock = frame->takes_lock && frame == frames.begin() && walk.snapshot().waiting;
      if (waits_for_lock && walk.wait() != WaitKind::gil) walk.set_wait(WaitKind::lock);
      interleaver_.start_run(placed_, waits_for_lock ? Beneath::instruction : Beneath::builtin);
    } else {
      placed_ = anchor;
      interleaver_.start_run(anchor, Beneath::instruction);
    }
    walk.frames().push_back(frame->walked);
    if (frame->ends_run) anchor = interleaver_.next_anchor();
  }
  interleaver_.end();
  if (!stack.truncation().empty()) walk.truncate(stack.truncation());
}

Activity StackMerger::activity_of_native_frames() {
  const size_t end = entries_.empty() ? interleaver_.native().size() : entries_.front();
  for (size_t index = 0; index < end; ++index) {
    const auto holds = [address = in_file(index)](const Range& each) { return each.contains(address); };
    if (std::ranges::any_of(vm_.binary.compilers, holds)) return Activity::compiler;
    if (std::ranges::any_of(vm_.binary.jit_compilers, holds)) return Activity::jit_compiler;
  }
  return Activity::none;
}

// It stands for the innermost frames of the VM and the C library.
void StackMerger::put_activity(Walk& walk, const Site& activity, size_t anchor) {
  const std::span<WalkedFrame> native = interleaver_.native();
  for (; placed_ < std::min(anchor, native.size()); ++placed_) {
    WalkedFrame frame = native[placed_];
    kit::hide_vm_frames({&frame, 1}, &image_, Beneath::instruction);
    if (!frame.vm_frame) break;
  }
  interleaver_.start_run(placed_, Beneath::instruction);
  walk.push(activity);
}

// Past its own native frame, unless it has left by a tail call. Then it gets all that its caller cannot have
// run itself.
size_t StackMerger::end_of_c_function(const StackFrame& frame, bool is_called_by_c, size_t anchor) {
  const size_t end = std::min(anchor, interleaver_.native().size());
  size_t first_of_vm = anchor;
  for (size_t index = placed_; index < end; ++index) {
    if (frame.native.contains(interleaver_.code_address(index))) return index + 1;
    if (interleaver_.is_vm(index)) first_of_vm = std::min(first_of_vm, index);
  }
  return is_called_by_c ? first_of_vm : anchor;
}

}  // namespace hotline::ruby
