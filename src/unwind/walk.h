#pragma once

#include <string_view>
#include <vector>

#include "process/target.h"
#include "profile/site.h"
#include "unwind/snapshot_memory.h"

namespace hotline {

class Collector;
class NativeUnwinder;

// Frames that a runtime has named. Keep it and push it again: from then on that costs a comparison.
class Site {
 public:
  explicit Site(SiteFrames frames) : frames_(std::move(frames)) {}
  explicit Site(SiteFrame frame) : frames_{std::move(frame)} {}
  const SiteFrames& frames() const { return frames_; }

 private:
  friend class Collector;

  SiteFrames frames_;  // Never empty.
  mutable uint64_t collector_serial_ = 0;
  mutable LocationId location_{};
};

struct WalkedFrame {
  LocationId location{};
  bool vm_frame = false;  // Shown only with --vm-frames.
  // For a native frame; else null and zero.
  const Mapping* mapping = nullptr;
  Address pc = 0;
  Address sp = 0;
};

enum class Step {
  not_mine,  // Offer the frame to the next runtime, and then to the native unwinder.
  stepped,   // The registers are now the caller's.
  ended,     // The walk is over: at the root, unless truncate() was called.
};

// One snapshot on its way from registers to frames, innermost first.
class Walk {
 public:
  static constexpr size_t kMaxFrames = 1 << 16;

  Walk(const Snapshot& snapshot, const Target& target, NativeUnwinder& native, Collector& collector,
       std::vector<WalkedFrame>& frames);

  const Snapshot& snapshot() const { return snapshot_; }
  const SnapshotMemory& memory() const { return memory_; }
  const Target& target() const { return target_; }

  // The frame at hand.
  Registers& registers() { return registers_; }
  Address pc() const { return registers_.pc(); }
  Address sp() const { return registers_.sp(); }
  // Whether pc() is about to be executed, as at a sample or a signal. Otherwise it is a return address.
  bool interrupted() const { return interrupted_; }
  // A return address may already be the next line's, or past a call that never returns even the next
  // function's; one byte back is inside the call.
  Address code_address() const { return interrupted_ ? pc() : pc() - 1; }
  const Mapping* mapping() const { return target_.mappings.find(code_address()); }

  // Moves to a caller. Callee-saved registers stay as they are: restore or forget them.
  void return_to(Address return_address, Address caller_sp) {
    registers_.forget_caller_saved();
    registers_.set(kProgramCounter, return_address);
    registers_.set(kStackPointer, caller_sp);
    interrupted_ = false;
  }
  // Moves to a frame that a signal interrupted.
  void resume_at(const Registers& registers) {
    registers_ = registers;
    interrupted_ = true;
  }

  // Pushes the frame at hand as native code and moves to its caller, as the walker does for a frame
  // that no runtime claims.
  Step step_native();
  void push(const Site& site) { frames_.push_back(frame_for(site)); }

  // The user-mode frames so far. A runtime may flag, insert and remove them.
  std::vector<WalkedFrame>& frames() { return frames_; }
  WalkedFrame frame_for(const Site& site);

  // Gives the stack the outermost frame "[truncated: why]".
  Step truncate(std::string_view why) {
    truncation_ = why;
    return Step::ended;
  }
  // For a failed read of memory(): tells a full copy from an address that leads nowhere.
  Step truncate_unreadable(Address address);
  // The start and size of the stack that the walk wanted, if its copy ended early for no known reason.
  std::pair<Address, uint64_t> uncopied_stack() const { return uncopied_stack_; }
  const std::string& truncation() const { return truncation_; }
  // The root was reached after all, by other means.
  void clear_truncation() { truncation_.clear(); }

  // The Erlang process or PHP request that this sample belongs to.
  void set_task(std::string_view task);
  StringId task() const { return task_; }
  // The class that was allocated, or the lock that is waited for.
  void set_label(std::string_view label);
  StringId label() const { return label_; }
  // The thread that holds that lock.
  void set_owner(uint32_t tid) { owner_ = tid; }
  uint32_t owner() const { return owner_; }
  // Why the thread waits, where a runtime knows better than the kernel does. Ignored if it is running.
  void set_wait(WaitKind wait) { wait_ = wait; }
  WaitKind wait() const { return wait_; }

 private:
  const Snapshot& snapshot_;
  const Target& target_;
  NativeUnwinder& native_;
  Collector& collector_;
  std::vector<WalkedFrame>& frames_;
  SnapshotMemory memory_;
  Registers registers_;
  bool interrupted_ = true;
  std::string truncation_;
  std::pair<Address, uint64_t> uncopied_stack_;
  StringId task_{};
  StringId label_{};
  uint32_t owner_ = 0;
  WaitKind wait_{};
};

}  // namespace hotline
