#pragma once

#include <random>

#include "capture/sleeper_reader.h"
#include "capture/thread_probe.h"
#include "record/lock_waits.h"
#include "record/short_sleeps.h"
#include "record/usual_sleeps.h"

namespace hotline {

// Adds the time that threads spend off the CPU to a pipeline, for --wall.
//
// Switch events give the length of every wait exactly. A sleeper's stack is read once, at the first tick
// that finds it asleep, so an idle thread costs nothing afterwards. Sleeps that no tick finds are left to
// ShortSleeps. Waiting for a CPU is charged to where the thread is next seen running. Without switch
// events it polls. Waits for locks go through LockWaits.
class WaitingTime final : public EventSink {
 public:
  WaitingTime(Pipeline& pipeline, SleeperReader reader, Nanoseconds period, bool polls);

  void on_event(Nanoseconds time, const Event& event) override;
  void on_snapshot(const Snapshot& snapshot) override;

  // Takes in the pipeline's threads that have given no switch event, as sleepers do not.
  void adopt_threads(Nanoseconds now);
  // After switch events were lost, when no thread's state can be trusted.
  void start_afresh(Nanoseconds now);
  // How soon to drain again.
  Nanoseconds tick();
  // Before each drain.
  void glance_at_contenders();
  // After each drain.
  void read_sleepers(Nanoseconds drained_until);
  // Adds what is owed for the time before `drained_until`.
  void settle(Nanoseconds drained_until);
  // Must follow Pipeline::restart(), whose ids it holds.
  void forget_stacks();

 private:
  using Stack = Pipeline::WalkedStack;

  struct Polled {
    explicit Polled(ThreadProbe thread) : probe(std::move(thread)) {}

    ThreadProbe probe;
    SchedulerCounts counts;
    Nanoseconds time = 0;  // Of the last look.
    int64_t slept = 0;     // And not yet charged.
    int64_t ran = 0;       // Since the last settling.
  };

  struct Waiter {
    uint32_t pid = 0;
    uint32_t tid = 0;
    SwitchEvent::To state = SwitchEvent::To::running;
    bool state_assumed = false;
    bool stopped_by_us = false;
    std::optional<Nanoseconds> found_awake;  // Though it has had no CPU since it fell asleep.
    Nanoseconds since = 0;                   // When the state began, or up to when it has been charged.
    Nanoseconds fell_asleep = 0;
    StackBounds bounds;

    std::optional<Stack> stack;  // Of this sleep, provided that it lasted until `read_at`.
    Nanoseconds read_at = 0;
    ShortSleeps::Reading reading;
    ShortSleeps short_sleeps;
    UsualSleeps usual_sleeps;
    std::optional<UsualSleeps::Glimpse> glimpse;  // From the latest reading.
    Nanoseconds unexplained = 0;                  // By those.
    std::optional<Stack> running_stack;
    Nanoseconds preempted = 0;
    Nanoseconds remainder = 0;  // Less than one sample's worth.
    std::optional<Polled> polled;
  };

  std::optional<Stack> read_stack(Waiter& waiter);
  void end_sleep(Waiter& waiter, Nanoseconds time);
  void poll_threads(Nanoseconds now);
  void poll(Waiter& waiter);
  void look_again_at(Waiter& holder);
  void poll_locks(Nanoseconds tick_start);
  void settle_polled(Waiter& waiter);
  void refresh_mappings(const Snapshot& sleeper);
  Waiter& add_waiter(Waiter waiter);
  void on_switch(Nanoseconds time, const SwitchEvent& event);
  void charge_state(Waiter& waiter, Nanoseconds until, bool state_ends);
  void charge_leftovers(Waiter& waiter, Nanoseconds time, bool thread_ends = false);
  void charge_preemption(Waiter& waiter, Nanoseconds time, bool thread_ends = false);
  // `length` ends at `time`. The sleep itself may be known to have lasted longer.
  void charge(Waiter& waiter, const Stack& stack, Nanoseconds length, Nanoseconds time,
              Nanoseconds lasted_until = 0);

  Pipeline& pipeline_;
  SleeperReader reader_;
  Nanoseconds period_;
  bool polls_;
  LockWaits locks_{pipeline_, period_, polls_};
  Nanoseconds polling_time_ = 0;  // Of the last round.
  absl::flat_hash_map<uint32_t, Nanoseconds> maps_read_at_;
  Nanoseconds last_switch_ = 0;
  Nanoseconds last_tick_ = 0;
  std::minstd_rand random_{std::random_device()()};
  absl::flat_hash_map<uint32_t, Waiter> waiters_;
  std::vector<uint32_t> to_read_;
  std::vector<uint32_t> brief_contenders_;  // Those whose sleeps were missed in this tick.
  const Site waiting_for_cpu_{named_frame("[waiting for a CPU]", FrameKind::activity)};
  const Site never_read_{truncated_frame("slept too briefly to be read")};
  const Site not_permitted_{truncated_frame("not permitted to read a sleeping thread")};
};

}  // namespace hotline
