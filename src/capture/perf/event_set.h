#pragma once

#include <map>

#include "capture/bpf/bpf_sampler.h"
#include "capture/perf/cgroup_path.h"
#include "capture/perf/event_spec.h"
#include "capture/perf/perf_ring.h"
#include "capture/perf/period_dither.h"
#include "capture/subject.h"

namespace hotline {

struct PerfOptions {
  enum class Samples { with_stacks, through_bpf, none };

  // Null unless BPF samples only some processes.
  const ProcessSet* family() const { return bpf != nullptr ? bpf->family() : nullptr; }

  EventSpec event;
  Samples samples{};
  bool kernel = false;
  bool switches = false;
  const BpfSampler* bpf = nullptr;
};

// The perf events that are open on a subject. *Followers* tell of forks, execs, mappings and switches, and
// count CPU time. *Timers* take turns at sampling; where there are none, the followers sample.
//
//   subject              followers on            timers on
//   a cgroup             the cgroup, each CPU    the same, several times
//   processes, on bpf    each thread and CPU     each CPU, several times, so that short threads count
//     many threads       each CPU, and thread    the same
//   processes, on perf   each thread and CPU     the same, twice; none if they would be many
//
// Those on a thread are inherited by its children. A ring takes only one CPU's events, hence the product.
class EventSet {
 public:
  struct Totals {
    Nanoseconds cpu_time = 0;
    uint64_t lost_samples = 0;
  };

  // Whether followers on each of the subject's threads and CPUs are affordable.
  static bool suits(const Subject& subject);

  EventSet(const PerfOptions& options, const Subject& subject);

  std::vector<PerfRing>& rings() { return rings_; }
  const std::vector<PerfRing>& rings() const { return rings_; }
  // How the records in the rings are laid out.
  perf_event_attr record_layout() const { return timers_.empty() ? follower() : timer(0); }
  perf_event_attr sample_layout() const { return sampling(common(), 1); }
  // Null unless a clock is sampled.
  PeriodDither* dither() { return dither_ ? &*dither_ : nullptr; }
  // Whether each thread has timers of its own, which run only while it does.
  bool times_threads() const { return dither_ && !cgroup_ && options_.family() == nullptr; }
  // Whether the rings have records of other processes too.
  bool hears_machine() const { return hears_machine_; }
  bool counts_losses() const { return features_.lost_count; }
  const CgroupPath* cgroup() const { return cgroup_ ? &*cgroup_ : nullptr; }

  // Takes in running processes, with their descendants.
  void attach(const Subject& subject);
  // Moves to the cgroup that has the subject's path now, if that is another.
  bool follow_cgroup();
  void begin_next_turn();
  // Turns the timer in turn off, or on again.
  void run_timers(bool run);
  void stop();

  Nanoseconds read_cpu_time() const { return retired_.cpu_time + read(followers_).cpu_time; }
  uint64_t read_lost_samples() const;

 private:
  using Events = std::vector<UniqueFd>;

  static Totals read(const Events& events);
  void choose_layout(const Subject& subject);
  void map_rings();
  perf_event_attr common() const;
  perf_event_attr sampling(perf_event_attr attributes, uint64_t period) const;
  perf_event_attr follower() const;
  perf_event_attr timer(size_t index) const;
  // All give false if the thread, or the cgroup, is gone.
  bool open_one(Events& events, const perf_event_attr& attributes, int target, const PerfRing* ring,
                bool enable);
  bool open_on_each_cpu(Events& events, const perf_event_attr& attributes, int target, bool enable);
  bool open_timers(int target);
  bool open_on_thread(uint32_t tid);
  bool open_on_cgroup();
  void tell_bpf_of_turn() const;
  void note_inheritors(std::map<uint32_t, Nanoseconds>& covered_since);

  PerfOptions options_;
  PerfFeatures features_ = PerfFeatures::probe();
  std::vector<int> cpus_;
  std::optional<CgroupPath> cgroup_;
  std::optional<PeriodDither> dither_;
  bool hears_machine_ = false;
  bool waits_for_exec_;
  std::vector<PerfRing> rings_;
  Events followers_;
  std::vector<Events> timers_;
  Events machine_followers_;
  Totals retired_;  // Of earlier cgroups.
};

}  // namespace hotline
