#pragma once

#include "runtimes/hotspot/code/code_names.h"
#include "runtimes/hotspot/threads/threads.h"
#include "runtimes/hotspot/threads/virtual_threads.h"
#include "runtimes/hotspot/vm/x86_64.h"
#include "unwind/code/lookahead.h"

namespace hotline::hotspot {

// Steps through the frames of generated code: interpreted, compiled, and stubs.
class FrameStepper {
 public:
  FrameStepper(const Vm& vm, CodeCache& code, Methods& methods, CodeNames& names,
               VirtualThreads& virtual_threads);

  // What one walk has met so far.
  struct Progress {
    size_t frames_to_first_method = 0;
    size_t frames_to_last_method = 0;  // How many it had after its latest Java method.
    // From the latest call into Java, until the Java frames that it leads to are reached.
    std::optional<FrameAnchor> outer_anchor;
    int steps_in_place = 0;
    bool has_skipped_to_carrier = false;
    bool is_yielding = false;     // Then a virtual thread's frames are being copied to the heap.
    bool lacks_position = false;  // It was interrupted in code compiled without DebugNonSafepoints.
  };

  void begin() { progress_ = {}; }
  const Progress& progress() const { return progress_; }
  // For a walk that stands in the code cache.
  Step step(Walk& walk);
  // For a walk that has failed inside a virtual thread, as while the JVM moves its frames: goes on from where
  // its carrier entered it. Returns whether it could.
  bool skip_to_carrier(Walk& walk);

 private:
  struct Caller {
    std::optional<Address> pc;
    Address sp = 0;
    std::optional<Address> rbp;
  };

  static Caller caller_of_whole_frame(const Walk& walk, uint32_t frame_bytes);
  Caller caller_of_adapter(const Walk& walk, const Lookahead& end, Caller caller);
  std::optional<Caller> caller_at_handler(const Path& path, const Lookahead& end);

  Step step_interpreted(Walk& walk, CodeAddress& spot);
  Step step_compiled(Walk& walk, CodeAddress& spot);
  Step step_stub(Walk& walk, CodeAddress& spot);
  // Each of these does nothing, and says not_mine, if it finds no caller.
  Step step_interpreter_frame(Walk& walk, const CodeAddress& spot, const Lookahead& frame);
  Step step_without_interpreter_frame(Walk& walk, CodeAddress& spot, const Path& path, const Lookahead& end);
  Step step_along_path(Walk& walk, CodeAddress& spot);

  Step step_return_barrier(Walk& walk);
  bool push_frames_of(Walk& walk, const VirtualThreads::Chunk& chunk);
  std::optional<Address> continuation_entry(const Walk& walk);
  void move_to_entry(Walk& walk, Address entry) const;

  CodeAddress& push_compiled(Walk& walk, CodeAddress& spot);
  void push(Walk& walk, CodeAddress& spot, Address pc);
  void note_method(Walk& walk);
  void note_call_from_vm(Walk& walk);
  bool is_in_method(std::optional<Address> pc);
  bool is_plausible(const Caller& caller);
  Step move_to(Walk& walk, const Caller& caller);

  const Vm& vm_;
  CodeCache& code_;
  Methods& methods_;
  CodeNames& names_;
  VirtualThreads& virtual_threads_;
  Address call_stub_return_;
  Site vanished_method_;
  Site unfinished_frame_;
  Site moving_frames_;
  std::optional<int32_t> entry_field_;  // In a JavaThread.
  Address entry_code_ = 0;
  Progress progress_;
};

}  // namespace hotline::hotspot
