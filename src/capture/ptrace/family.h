#pragma once

#include <map>

#include "capture/ptrace/mailbox.h"
#include "capture/ptrace/pace.h"
#include "capture/thread_probe.h"

namespace hotline {

struct FamilyProcess {
  // CPU time since the recording began: its own, and that of its descendants that have ended.
  int64_t used_time() const { return own_time + std::max(waited_time, ended_children_time); }

  uint32_t pid = 0;
  uint32_t parent = 0;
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
  int64_t threadless_time =
      0;  // The part of `own_time` that its living threads did not show at the last census.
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

// The subject's processes and threads and their CPU time, all from /proc. Tracing would tell of forks, execs
// and exits by itself, but a traced program is another program: ignored signals wake it, setuid programs lose
// their privileges, and each signal and new thread stops it.
class Family {
 public:
  Family(const TracerOptions& options, TracerMailbox& mailbox, const Pace& pace);

  // One that ran before. Throws if we may not trace it.
  void adopt(uint32_t pid);
  // Costs one small read if no thread was born on this machine since the last call.
  void find_newcomers();
  // Whether, as of then, anything but us and one other thread could run.
  bool is_machine_busy() const { return runnable_threads_ > 2; }
  // Looks at everybody, and tells of the CPU time that no sample will stand for.
  void take_census(bool is_last);
  // Forgets the threads that are gone. Pointers to the others stay valid.
  void sweep();

  FamilyThread* find(uint32_t tid);
  size_t size() const { return threads_.size(); }
  // Those that have run lately; idle ones cost nothing at each tick.
  const std::vector<FamilyThread*>& watched() const { return watched_; }
  // Where threads have been born lately, and when.
  const std::map<int, Nanoseconds>& birthplaces() const { return birthplaces_; }

  // Gives the run time that the thread has gained since the last call.
  Nanoseconds read_counts(FamilyThread& thread);
  // Notices an exec, a new name or its end. False if it has ended.
  bool read_stat(FamilyThread& thread);
  // Gives the sample's weight, with any share of the threads like it that were missed.
  int64_t add_sample(FamilyThread& thread, int64_t weight);
  void write_off(FamilyThread& thread, Nanoseconds time, const char* reason);

 private:
  FamilyProcess& add_process(uint32_t pid, const ThreadStat& stat, bool is_new);
  void add_thread(FamilyProcess& process, uint32_t tid, const ThreadStat& stat, bool is_new);
  void consider(uint32_t id);
  void on_exec(FamilyThread& thread);
  void account(FamilyThread& thread, Nanoseconds time);
  void end_thread(FamilyThread& thread);
  void end_process(FamilyProcess& process);
  void remove_ended_processes();
  void watch(FamilyThread& thread);
  void count_threads(FamilyProcess& process);
  void settle(FamilyProcess& process, bool is_last);
  // For what perf events tell when they are there.
  void post_side_band(Event event);

  const TracerOptions& options_;
  TracerMailbox& mailbox_;
  const Pace& pace_;
  std::map<uint32_t, FamilyProcess> processes_;
  std::map<uint32_t, FamilyThread> threads_;
  std::vector<FamilyThread*> watched_;
  std::vector<uint32_t> gone_;
  std::map<int, Nanoseconds> birthplaces_;
  UniqueFd load_average_;
  Nanoseconds last_census_ = 0;
  uint32_t last_id_ = 0;
  uint32_t runnable_threads_ = 0;
  int64_t ended_time_ = 0;  // Of the processes that ended with no parent among us.
};

}  // namespace hotline
