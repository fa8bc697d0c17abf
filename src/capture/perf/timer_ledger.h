#pragma once

#include <absl/container/flat_hash_map.h>

#include "capture/events.h"
#include "capture/perf/period_dither.h"

namespace hotline {

// Finds the CPU time that threads' own timers give no sample for, and sends it as UnsampledEvents.
//
// A thread has a timer for each CPU and turn, which runs only while the thread does. Switch records tell how
// long each has run. A whole period without a sample was a tick that the kernel withheld; what is on a timer
// when its thread ends never came to a tick.
class TimerLedger {
 public:
  struct Moment {
    int cpu = 0;
    uint32_t pid = 0;
    uint32_t tid = 0;
    Nanoseconds time = 0;
  };

  // The timers began to run at `start`; 0 if a record tells of that, as that of an exec does.
  TimerLedger(const PeriodDither& dither, std::string why_withheld, Nanoseconds start);

  void switched_in(const Moment& moment);
  void switched_out(const Moment& moment, EventSink& sink);
  // Any other record that a thread wrote, which shows it running.
  void seen(const Moment& moment, EventSink& sink);
  void sampled(const Moment& moment, EventSink& sink);
  void exited(const Moment& moment, EventSink& sink);
  // Records of that CPU were lost, so its time up to its next record is not accounted for.
  void forget(int cpu) { cpus_[cpu] = {}; }

  // Call it at least once in each turn, when all earlier records have been told.
  void run_all_until(Nanoseconds time, EventSink& sink);
  void finish(Nanoseconds time, EventSink& sink);
  // What the samples and the events that were sent stand for.
  Nanoseconds accounted() const { return accounted_; }

 private:
  struct Thread {
    uint32_t pid = 0;
    absl::flat_hash_map<std::pair<int, size_t>, Nanoseconds> since_tick;  // By CPU and timer.
  };

  void run_until(Moment& running, Nanoseconds time, EventSink& sink);
  void run_timer(const Moment& moment, size_t timer, Nanoseconds length, EventSink& sink);
  void add_withheld(const Moment& moment, int64_t length, EventSink& sink);
  void write_off(uint32_t tid, const Thread& thread, Nanoseconds time, EventSink& sink);

  const PeriodDither& dither_;
  std::string why_withheld_;
  Nanoseconds start_;
  absl::flat_hash_map<int, Moment> cpus_;  // Who runs there, if anyone, and up to when that is accounted for.
  absl::flat_hash_map<uint32_t, Thread> threads_;
  // Not yet sent. It is negative after a tick that came early, as when two threads swapped their timers.
  int64_t withheld_ = 0;
  Nanoseconds accounted_ = 0;
};

}  // namespace hotline
