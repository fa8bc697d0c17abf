#pragma once

#include "runtimes/hotspot/code_names.h"
#include "runtimes/hotspot/threads.h"

namespace hotline::hotspot {

// Steps through the frames of generated code: interpreted, compiled, and stubs.
class FrameStepper {
 public:
  FrameStepper(const Vm& vm, CodeCache& code, Methods& methods, CodeNames& names);

  // What one walk has met so far.
  struct Progress {
    size_t frames_to_last_method = 0;  // How many it had after its latest Java method.
    // From the latest call into Java, until the Java frames that it leads to are reached.
    std::optional<FrameAnchor> outer_anchor;
    int steps_in_place = 0;
  };

  void begin() { progress_ = {}; }
  const Progress& progress() const { return progress_; }
  // For a walk that stands in the code cache.
  Step step(Walk& walk);

 private:
  struct Caller {
    std::optional<Address> pc;
    Address sp = 0;
    std::optional<Address> rbp;
  };

  Step step_interpreted(Walk& walk, Spot& spot);
  Step step_interpreter_frame(Walk& walk, const Spot& spot, const Replay& frame);
  Step step_compiled(Walk& walk, Spot& spot);
  Step step_stub(Walk& walk, Spot& spot);
  Step step_along_path(Walk& walk, Spot& spot);
  Step fail_in(Walk& walk, const Spot& spot);

  void push(Walk& walk, Spot& spot, Address pc);
  void note_method(Walk& walk);
  void note_call_from_vm(Walk& walk);
  static Caller caller_of_whole_frame(const Walk& walk, uint32_t frame_bytes);
  bool is_plausible(const Walk& walk, const Caller& caller, bool may_be_native);
  Step move_to(Walk& walk, const Caller& caller);

  const Vm& vm_;
  CodeCache& code_;
  Methods& methods_;
  CodeNames& names_;
  Address call_stub_return_;
  Site unloaded_method_;
  Site unfinished_frame_;
  Progress progress_;
};

}  // namespace hotline::hotspot
