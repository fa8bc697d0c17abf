#pragma once

#include <set>

#include "capture/perf/event_set.h"
#include "capture/perf/hidden_processes.h"
#include "capture/perf/records.h"
#include "capture/perf/swap_guard.h"
#include "capture/perf/timer_ledger.h"
#include "capture/source.h"

namespace hotline {

// What the perf events on a subject tell: always forks, execs and mappings, and perhaps samples. All its
// times are the kernel's.
class PerfEvents final : public Source {
 public:
  PerfEvents(const PerfOptions& options, const Subject& subject);

  void collect(Nanoseconds until, std::vector<PendingRecord>& records) override;
  void deliver(const PendingRecord& record, EventSink& sink) override;
  void release(EventSink& sink) override;
  std::vector<int> wake_descriptors() const override;
  // How long the next drain may wait.
  Nanoseconds patience() const;

  // What a sample that these events took at that time stands for. Call it once for each.
  int64_t weigh(Nanoseconds time) { return dither_ != nullptr ? dither_->weigh(time) : 1; }
  uint64_t weigh_many(Nanoseconds time, uint64_t samples) const {
    return dither_ != nullptr ? dither_->weigh_many(time, samples) : samples;
  }

  // An inherited timer cannot be turned off for one process. But once ptrace has taken over all that run, the
  // timers only cost, and so they rest until one is needed. Call it after each drain.
  void rest_unless(bool needed);
  const EventSet& events() const { return events_; }
  bool is_resting() const { return is_resting_; }

  // Ends sampling. What is in the rings can still be collected.
  void stop();
  // What the subject has used so far, sampled or not; 0 unless the event is a clock. With thousands of
  // events it may be some seconds old, until stop().
  Nanoseconds cpu_time();
  // Whether the rings have overflowed since the last call, so that forks and mappings may have been missed.
  bool take_overflowed() { return std::exchange(overflowed_, false); }

 private:
  void enter_in_ledger(const PendingRecord& record, const perf_event_header& header, EventSink& sink);
  void watch_for_setuid(const Event& event);
  void report_losses(EventSink& sink);
  uint64_t ticks_missing(uint64_t counted);
  void take_in_newcomers(EventSink& sink);
  void poll_hidden(EventSink& sink);
  void take_turn();
  void plan_turn(Nanoseconds length);
  Nanoseconds usual_drain() const;

  PerfOptions options_;
  Subject subject_;
  Nanoseconds start_;
  EventSet events_;
  PeriodDither* dither_ = events_.dither();
  PerfRecordParser parser_{events_.record_layout()};
  std::optional<TimerLedger> ledger_;
  SwapGuard swap_guard_;
  Nanoseconds collected_until_ = 0;
  Nanoseconds turn_may_end_ = 0;
  Nanoseconds turn_must_end_ = UINT64_MAX;
  std::set<uint32_t> in_exec_;       // Processes that have not mapped their new program yet.
  std::vector<uint32_t> shook_off_;  // Those that lost our events there.
  HiddenProcesses hidden_;
  Nanoseconds hidden_time_ = 0;
  Nanoseconds next_hidden_poll_ = 0;
  Nanoseconds cpu_time_ = 0;
  Nanoseconds cpu_time_good_until_ = 0;
  uint64_t lost_records_ = 0;
  uint64_t reported_losses_ = 0;
  Nanoseconds lost_time_ = 0;  // What the ledger has reported lost.
  Nanoseconds last_needed_ = 0;
  Nanoseconds calm_before_rest_ = 50 * kMillisecond;
  bool is_resting_ = false;
  bool has_begun_ = subject_.held_child == 0;
  bool has_new_losses_ = false;
  bool overflowed_ = false;
  Nanoseconds stopped_at_ = 0;
};

}  // namespace hotline
