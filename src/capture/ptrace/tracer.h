#pragma once

#include "capture/perf/event_spec.h"
#include "capture/ptrace/mailbox.h"
#include "capture/ptrace/timer_trigger.h"
#include "capture/subject.h"

namespace hotline {

struct TracerOptions {
  EventSpec event;
  bool has_perf_events = false;  // Then they trigger samples, and others tell of forks and mappings.
  bool whole_subject = false;    // Otherwise only the processes that are asked for, until they exec.
  Subject subject;
};

// Stops threads for microseconds and copies them. The kernel ties a tracee to one thread, so this lives
// on a thread of its own, which does nothing slow: a traced program waits for it at each signal. When that
// thread ends, or is killed, the kernel lets every tracee go.
class Tracer {
 public:
  // Seizes the subject, if it is to be traced whole; throws if that is refused.
  Tracer(const TracerOptions& options, TracerMailbox& mailbox);
  // Until the mailbox says stop. SIGCHLD must be blocked; sending it makes this look at the mailbox.
  void run();

 private:
  void seize_process(uint32_t pid);
  Tracee& add_tracee(uint32_t pid, uint32_t tid);
  void remove_tracee(uint32_t tid);
  bool serve_mailbox();
  void scan();
  void let_go();

  void handle_stops();
  void on_stop(uint32_t tid, int signal, int event);
  int on_signal(Tracee& thread, int signal);
  void on_birth(uint32_t creator_tid, uint32_t tid);
  void on_exec(uint32_t pid);
  void on_exit(Tracee& thread);
  void take_sample(Tracee& thread, int64_t weight);

  void post(decltype(TracerMailbox::Item::content) content);
  // For what perf events tell when they are there.
  void post_side_band(Event event);

  const TracerOptions& options_;
  TracerMailbox& mailbox_;
  Tracees threads_;
  std::map<uint32_t, int> threads_by_process_;
  // Until its exec, which a tracer that takes over later has missed.
  uint32_t held_child_ = options_.whole_subject ? options_.subject.held_child : 0;
  TimerTrigger timer_;
  LiveCopier copier_;
  Nanoseconds next_scan_ = 0;
  Nanoseconds run_time_offset_ = 0;  // Added to the living threads' run time, gives the subject's.
  bool command_ended_ = false;
};

}  // namespace hotline
