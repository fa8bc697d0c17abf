#pragma once

#include <map>

#include "capture/ptrace/time_accounts.h"
#include "process/load_average.h"

namespace hotline {

// The subject's processes and threads and their CPU time, all from /proc. Tracing would tell of forks, execs
// and exits by itself, but a traced program is another program: ignored signals wake it, setuid programs lose
// their privileges, and each signal and new thread stops it.
class Family {
 public:
  Family(const TracerOptions& options, TracerMailbox& mailbox, const TimeAccounts& accounts);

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
  // Leaves to the census all but the newest of those that fell asleep soon after their birth. A pool of them
  // would make each tick so long that the scheduler no longer lets us preempt anybody.
  void unwatch_unused_threads();

  FamilyThread* find(uint32_t tid);
  const FamilyProcess* find_process(uint32_t pid) const;
  size_t size() const { return threads_.size(); }
  // Those that have run lately; idle ones cost nothing at each tick.
  const std::vector<FamilyThread*>& watched() const { return watched_; }
  // Where threads have been born lately, and when.
  const std::map<int, Nanoseconds>& birthplaces() const { return birthplaces_; }

  // All that read_counts() has given.
  Nanoseconds run_time() const { return run_time_; }
  // Gives the run time that the thread has gained since the last call.
  Nanoseconds read_counts(FamilyThread& thread);
  // Notices an exec, a new name or its end. False if it has ended.
  bool read_stat(FamilyThread& thread);

 private:
  FamilyProcess& add_process(uint32_t pid, const ThreadStat& stat, bool is_new);
  void add_thread(FamilyProcess& process, uint32_t tid, const ThreadStat& stat, bool is_new);
  void consider(uint32_t id);
  void on_exec(FamilyThread& thread);
  void end_thread(FamilyThread& thread);
  void end_process(FamilyProcess& process);
  void remove_ended_processes();
  void watch(FamilyThread& thread);
  void count_threads(FamilyProcess& process);
  // For what perf events tell when they are there.
  void post_side_band(Event event);

  const TracerOptions& options_;
  TracerMailbox& mailbox_;
  const TimeAccounts& accounts_;
  std::map<uint32_t, FamilyProcess> processes_;
  std::map<uint32_t, FamilyThread> threads_;
  std::vector<FamilyThread*> watched_;
  std::vector<uint32_t> gone_;
  std::map<int, Nanoseconds> birthplaces_;
  LoadAverage load_average_;
  Nanoseconds run_time_ = 0;
  Nanoseconds last_census_ = 0;
  uint32_t last_id_ = 0;
  uint32_t runnable_threads_ = 0;
  int64_t ended_time_ = 0;  // Of the processes that ended with no parent among us.
};

}  // namespace hotline
