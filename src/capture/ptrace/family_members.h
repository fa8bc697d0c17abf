#pragma once

#include "capture/ptrace/mailbox.h"
#include "capture/thread_probe.h"

namespace hotline {

struct FamilyProcess {
  // CPU time since the recording began: its own, and that of its descendants that have ended.
  int64_t used_time() const { return own_time + std::max(waited_time, ended_children_time); }

  uint32_t pid = 0;
  uint32_t parent = 0;
  uint32_t forked_from = 0;  // Until it runs another program.
  uint64_t start_ticks = 0;
  bool has_ended = false;
  clockid_t clock{};
  ProgramIdentity program;
  bool is_held = false;    // The command, before its exec.
  bool is_tracer = false;  // Of its parent, as LeakSanitizer's helper is.
  int tracing_children = 0;
  Nanoseconds young_until = 0;
  bool was_sampled = false;
  bool has_brief_samples = false;
  int64_t brief_time = 0;  // Of its threads that ended unsampled, as of the last census.
  std::vector<struct FamilyThread*> threads;

  int64_t earlier_own_time = 0;
  int64_t earlier_waited_time = 0;
  int64_t own_time = 0;
  int64_t waited_time = 0;          // Of the children that it has waited for, as the kernel counts it.
  int64_t ended_children_time = 0;  // As we last saw it, in case nobody waits for them.
  // The part of `own_time` that its living threads did not show at the last census.
  int64_t threadless_time = 0;
  int64_t accounted_time = 0;     // The part of used_time() that samples and [not sampled] stand for.
  uint64_t samples_of_ended = 0;  // Of its threads and descendants that have ended.
};

struct FamilyThread {
  int64_t owed_time() const { return static_cast<int64_t>(counts.run_time) - accounted_time; }

  uint32_t tid = 0;
  FamilyProcess* process = nullptr;
  ThreadProbe probe;
  ThreadStat stat;
  SchedulerCounts counts;
  Nanoseconds read_at = 0;
  Nanoseconds last_active = 0;
  bool is_watched = false;
  bool is_gone = false;
  int64_t accounted_time = 0;
  uint64_t samples = 0;
  StackBounds stack;
};

}  // namespace hotline
