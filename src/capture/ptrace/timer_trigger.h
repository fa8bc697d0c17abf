#pragma once

#include <random>
#include <vector>

#include "capture/ptrace/family.h"

namespace hotline {

// Chooses when and whom to sample, at jittered times.
//
// An interrupt sent from another CPU takes microseconds to arrive, and a thread that makes a system call
// meanwhile stops there instead, which badly skews a profile. So the calling thread first moves to the
// target's CPU and sleeps: its own timer then preempts the target at a fair point, where it stays until
// it is interrupted.
class TimerTrigger {
 public:
  TimerTrigger(Family& family, Pace& pace);

  // Never, while there is nothing to sample.
  Nanoseconds next_tick() const { return next_tick_; }
  // Right after sleeping until next_tick(): the thread that our waking has preempted, if it is the subject's.
  FamilyThread* find_preempted();
  // Right before stopping it: the periods that its sample stands for. 0 if it has had more than its due, or
  // no longer stands where our timer caught it.
  int64_t weigh(const FamilyThread& thread);
  // Our CPU time since we went to sleep.
  Nanoseconds time_for_tick() const;
  // Looks where the threads are now, moves to the CPU whose turn it is, and sets the next tick.
  void prepare_tick();
  // After waking for something other than the tick.
  void sleep_again();
  // When another thread takes over the calls.
  void change_thread();

 private:
  bool was_preempted(FamilyThread& thread, int cpu, std::optional<Nanoseconds> our_start);
  bool is_first_turn();
  bool was_prompt() const;
  void list_cpus();
  size_t round_length() const { return busy_cpus_.size() + (quiet_cpus_.empty() ? 0 : 1); }
  void move_to(int cpu);
  // Gives the mean of the delay that it has drawn.
  Nanoseconds schedule(Nanoseconds mean);
  Nanoseconds between(Nanoseconds least, Nanoseconds most);

  Family& family_;
  Pace& pace_;
  std::optional<ThreadProbe> self_;
  Nanoseconds next_tick_ = UINT64_MAX;
  Nanoseconds time_stood_for_ = 0;  // By a sample at that tick.
  Nanoseconds woke_at_ = 0;

  Nanoseconds time_before_sleep_ = 0;
  SchedulerCounts counts_before_sleep_;
  Nanoseconds waited_ = 0;
  bool counts_no_wait_ = false;
  bool was_overtaken_ = false;  // On our way to the thread last found.

  // A round visits each CPU on which a thread runs, and one of those on which a thread may wake.
  std::vector<int> busy_cpus_;
  std::vector<int> quiet_cpus_;
  size_t place_in_round_ = 0;
  size_t rounds_ = 0;
  int pinned_to_ = -1;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace hotline
