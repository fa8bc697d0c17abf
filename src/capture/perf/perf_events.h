#pragma once

#include <set>

#include "capture/perf/event_spec.h"
#include "capture/perf/perf_ring.h"
#include "capture/perf/records.h"
#include "capture/source.h"
#include "capture/subject.h"

namespace hotline {

// Inherited perf events on the subject, one for each CPU. They always tell of forks, execs and mappings.
class PerfEvents final : public Source {
 public:
  enum class Samples { with_stacks, through_bpf, none };
  struct Options {
    EventSpec event;
    Samples samples{};
    bool kernel = false;
    bool switches = false;
    int bpf_program = -1;
  };

  PerfEvents(const Options& options, const Subject& subject);

  void collect(Nanoseconds until, std::vector<PendingRecord>& records) override;
  void deliver(const PendingRecord& record, EventSink& sink) override;
  void release(EventSink& sink) override;
  std::vector<int> wake_descriptors() const override;

  // Ends sampling. What is in the rings can still be collected.
  void stop();
  // What the subject has used so far, sampled or not; 0 unless the event is a clock.
  Nanoseconds cpu_time() const { return options_.event.is_clock() ? read_totals().count : 0; }
  // Whether the rings have overflowed since the last call, so that forks and mappings may have been missed.
  bool take_overflowed() { return std::exchange(overflowed_, false); }

 private:
  struct Totals {
    uint64_t count = 0;
    uint64_t lost = 0;
  };

  void map_rings();
  // False if the thread is gone.
  bool open_on(int pid_or_cgroup, unsigned long flags = 0);
  void attach(const Subject& subject);
  Totals read_totals() const;

  Options options_;
  perf_event_attr attributes_;
  PerfRecordParser parser_;
  std::vector<PerfRing> rings_;
  std::vector<UniqueFd> events_;
  uint64_t reported_losses_ = 0;
  bool overflowed_ = false;
  bool stopped_ = false;
};

}  // namespace hotline
