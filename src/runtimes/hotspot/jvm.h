#pragma once

#include "runtimes/hotspot/allocations_x86_64.h"
#include "runtimes/hotspot/frames_x86_64.h"
#include "runtimes/hotspot/threads/locks.h"
#include "runtimes/kit/calm.h"

namespace hotline::hotspot {

// A JVM that has started.
class Jvm final : public RuntimeProcess, public LockFinder {
 public:
  // `live` is the target's memory. Throws BadStructure while the JVM has not come far enough.
  Jvm(RuntimeHost& host, const Memory& live, std::shared_ptr<const Layout> layout, const Mapping& libjvm);

  void poll() override;
  bool can_wait() const override { return calm_.has_set_in() && !host_.measures_memory(); }
  void on_rename(uint32_t tid) override { threads_.on_rename(tid); }
  void begin(Walk& walk) override;
  Step step(Walk& walk) override;
  void finish(Walk& walk) override;
  Allocation on_breakpoint(const Snapshot& snapshot) override { return allocations_.measure(snapshot); }
  std::optional<AwaitedLock> find_lock(Walk& walk) override { return locks_.find(walk); }
  std::optional<LockHolder> holder_of(const AwaitedLock& lock) override { return locks_.holder_of(lock); }
  std::optional<double> take_correction() override { return allocations_.take_correction(); }
  void end_profile() override { allocations_.end_profile(); }
  SiteFrames symbolize(Address address) override;
  std::vector<CodeRange> code_map() override;

 private:
  void ask_for_lines();
  void watch_allocations(const Mapping& libjvm);
  void watch_for_early_code();
  void take_readings();
  void set_sample_time(Nanoseconds time);
  void hurry_if_names_are_at_risk();
  bool resume_at_anchor(Walk& walk);
  void hide_thread_start(Walk& walk) const;
  void hide_allocator(Walk& walk) const;

  RuntimeHost& host_;
  std::shared_ptr<const Layout> layout_;
  std::shared_ptr<const Image> libjvm_;
  Vm vm_;
  Settings settings_;
  ReuseClock class_clock_;
  ReuseClock code_clock_;
  Interpreter interpreter_;
  JavaObjects objects_;
  Methods methods_;
  CodeCache code_;
  CodeNames names_;
  VirtualThreads virtual_threads_;
  FrameStepper frames_;
  Threads threads_;
  Locks locks_{vm_, settings_, threads_, host_};
  Allocations allocations_;
  Site skipped_frames_;
  Nanoseconds young_until_;
  Nanoseconds replaces_classes_until_ = 0;
  kit::Calm calm_{host_.target()};
  Nanoseconds reading_time_ = 0;
  Nanoseconds next_cleaning_ = 0;
  uint64_t learned_ = 0;
  uint64_t java_samples_ = 0;
  uint64_t early_samples_ = 0;
  bool has_noted_early_code_ = false;
};

}  // namespace hotline::hotspot
