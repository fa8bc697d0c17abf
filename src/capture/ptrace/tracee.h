#pragma once

#include <map>

#include "base/unique_fd.h"
#include "capture/live_copier.h"
#include "process/procfs.h"

namespace hotline {

// One traced thread.
struct Tracee {
  Tracee(uint32_t process_id, uint32_t thread_id);

  std::optional<ThreadStat> read_stat() const;
  // Brings `run_time` up to date. The kernel does so for a thread on a CPU only every few milliseconds.
  void read_run_time();

  uint32_t pid;
  uint32_t tid;
  std::string name;
  std::string posted_name;
  StackBounds stack;
  bool sampled = true;  // Not so before the command's exec.
  bool was_sampled = false;
  enum class Job { running, stopped, continued } job = Job::running;

  UniqueFd overflow;         // The perf event that signals it. Without one, the timer samples it.
  int overflow_number = -1;  // Outlives it, since a blocked signal can come much later.
  uint64_t count_at_last_check = 0;
  bool signalled_since_check = false;

  Nanoseconds run_time = 0;
  Nanoseconds accounted_time = 0;  // The part of `run_time` that samples and losses stand for.
  Nanoseconds last_active = 0;
  int64_t interrupt_weight = 0;  // Of the sample that an interrupt is on its way for.

 private:
  UniqueFd stat_;
  UniqueFd schedstat_;
};

using Tracees = std::map<uint32_t, Tracee>;

}  // namespace hotline
