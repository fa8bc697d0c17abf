#pragma once

#include "runtimes/beam/stack/erlang_stack.h"
#include "runtimes/beam/stack/known_names.h"
#include "runtimes/kit/interleaver.h"

namespace hotline::beam {

struct SchedulerThread {
  SchedulerKind kind{};
  Address record = 0;
};

// Works out what a scheduler was doing, and joins its C frames to the Erlang stack that led to them.
class SampleWalker {
 public:
  SampleWalker(Vm& vm, GeneratedCode& code, KnownNames& names) : vm_(vm), code_(code), names_(names) {}

  // `thread` is nothing for a thread that is not known to be a scheduler.
  void begin(const Walk& walk, std::optional<SchedulerThread> thread);
  Step step(Walk& walk);
  void finish(Walk& walk);

 private:
  Step walk_generated(Walk& walk, const CodeFrame& frame);
  Step walk_running(Walk& walk, const CodeFrame& frame, const ProcessView* process);
  Step walk_suspended(Walk& walk, const ProcessView& process, bool in_scheduler);
  Step end_in_scheduler(Walk& walk) const;
  bool is_busy_waiting(Walk& walk) const;
  void push_builtin(Walk& walk, Role role, const ProcessView* process, size_t native_frames);
  void hide_emulator(Walk& walk) const;
  void finish_dirty(Walk& walk);
  void resume_above_c_stack(Walk& walk);
  std::optional<ProcessView> take_process(Walk& walk, Address address);
  bool calls_erts_schedule(const WalkedFrame& frame) const;
  CodeFrame frame_at_hand(const Walk& walk);

  static Site activity(std::string name) {
    return Site(named_frame(std::move(name), FrameKind::activity, RuntimeKind::erlang));
  }

  Vm& vm_;
  GeneratedCode& code_;
  KnownNames& names_;
  const Site garbage_collection_ = activity("[garbage collection]");
  const Site scheduling_ = activity("[scheduler]");
  const Site busy_waiting_ = activity("[scheduler busy-waiting]");
  const Site sleeping_ = activity("[scheduler asleep]");
  const Site lost_native_frames_{unknown_frame("native frames that could not be unwound")};

  // Of the sample at hand.
  std::optional<SchedulerThread> thread_;
  std::optional<SchedulerRecord> scheduler_;  // Nothing unless the recipe copied it.
  CodeIndex::Moment moment_;
  bool reached_generated_code_ = false;
  kit::Beneath beneath_{};
};

}  // namespace hotline::beam
