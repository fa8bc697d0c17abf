#pragma once

#include "capture/ptrace/stopped_thread_x86_64.h"
#include "capture/ptrace/timer_trigger.h"

namespace hotline {

// Seizes a running thread, stops it, copies it and lets it go, all in some microseconds. At all other times
// nothing is traced, and no signal is ever sent. The kernel ties a tracee to one thread of ours, and lets it
// go when that ends or is killed.
//
// The one exception is a process whose breakpoints must stop it. Its threads are *kept*: they stay seized.
class Tracer {
 public:
  // Throws if the subject may not be traced.
  Tracer(const TracerOptions& options, TracerMailbox& mailbox);
  // Until the mailbox says stop. SIGCHLD must be blocked; sending it makes this look at the mailbox.
  void run();

 private:
  // A thread that we have seized.
  struct Hold {
    uint32_t pid = 0;
    Nanoseconds since = 0;
    int64_t weight = 0;
  };

  // On a thread of its own, until that has to end.
  void serve();
  void serve_mailbox();
  void keep_threads(const std::set<uint32_t>& pids);
  void tick();
  void interrupt(FamilyThread& thread);
  // False if the thread must not be held now.
  bool guard_children(const FamilyThread& thread);
  void take_census();

  void handle_stops();
  // False while the thread has yet to stop.
  bool handle_stop(uint32_t tid, const Hold& hold);
  void take_sample(FamilyThread& thread, const StoppedThread& stopped, const Hold& hold);
  void post_snapshot(FamilyThread& thread, const StoppedThread& stopped, Trigger trigger, int64_t weight);

  const TracerOptions& options_;
  TracerMailbox& mailbox_;
  Pace pace_;
  TimeAccounts accounts_;
  Family family_;
  TimerTrigger timer_;
  LiveCopier copier_;
  std::map<uint32_t, Hold> holds_;        // Those that we have interrupted.
  std::map<uint32_t, uint32_t> guarded_;  // Those that only the end of our thread lets go, and their parents.
  std::map<uint32_t, uint32_t> kept_;     // And their processes.
  Nanoseconds next_census_ = 0;
  Nanoseconds give_up_at_ = UINT64_MAX;  // Once the mailbox has said stop.
};

}  // namespace hotline
