#pragma once

#include <sched.h>

#include <random>
#include <utility>
#include <vector>

#include "capture/ptrace/tracee.h"

namespace hotline {

// Samples threads that have no overflow signal, by interrupting them at jittered times.
//
// An interrupt sent from another CPU takes microseconds to arrive, and a thread that makes a system call
// meanwhile stops there instead, which badly skews a profile. So the calling thread first moves to the
// target's CPU and sleeps: its own timer then preempts the target at a fair point, where it stays until
// it is interrupted.
class TimerTrigger {
 public:
  explicit TimerTrigger(Nanoseconds period);

  // When tick() is due; never, while there is nothing to sample.
  Nanoseconds next_tick() const { return next_tick_; }
  // Finds the threads that have run lately, so that idle ones cost nothing at each tick.
  void scan(Tracees& threads);
  void watch(uint32_t new_thread);
  // Interrupts the threads that are due on this CPU.
  void tick(Tracees& threads);
  void skip_tick() { schedule(); }
  // Whether interrupts are out, so that moving away would leave their threads waiting.
  bool is_waiting(const Tracees& threads) const;
  // Moves to where the next tick is needed. Call it before sleeping.
  void take_position(const Tracees& threads);

  // For a thread that will get no more samples.
  void write_off(Tracee& thread);
  // Samples that a thread's run time called for, but that came too late to stand for it.
  uint64_t take_missed() { return std::exchange(missed_, 0); }

 private:
  void schedule();

  Nanoseconds period_;
  Nanoseconds next_tick_ = UINT64_MAX;
  std::vector<uint32_t> watched_;
  std::vector<uint32_t> runnable_;
  size_t busy_cpus_ = 1;
  int pinned_to_ = -1;
  bool positioned_ = true;
  uint64_t missed_ = 0;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace hotline
