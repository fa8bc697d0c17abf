#pragma once

#include <memory>

#include "capture/breakpoint.h"
#include "capture/live_copier.h"
#include "capture/perf/event_spec.h"
#include "capture/recipe_follower.h"
#include "capture/shared_losses.h"
#include "capture/source.h"
#include "capture/subject.h"

namespace hotline {

class BpfSampler;
class Breakpoints;
class MallocSource;
class PerfEvents;
class PtraceSampler;

enum class BackEnd { automatic, bpf, perf, ptrace };

struct CaptureOptions {
  BackEnd back_end = BackEnd::automatic;
  EventSpec event;
  bool switches = false;  // Tell when threads leave and enter a CPU.
  bool allocations = false;
  bool rate_is_chosen = false;  // Otherwise the tracer may lower it.
};

// The back ends at work on one subject, as one stream of events in order of time. SIGCHLD must be
// blocked in every thread.
//
//             samples from               forks and mappings from
//   bpf       the BPF ring               perf events
//   perf      perf events; under auto, ptrace takes over each process that needs more copied
//   ptrace    the tracer                 perf events, or else the tracer and /proc
class Capture final : public RecipeFollower, public BreakpointSetter {
 public:
  // Under `automatic`, takes the cheapest back end that is not refused.
  Capture(const CaptureOptions& options, const Subject& subject);
  ~Capture() override;

  // Such as "bpf", or "perf and ptrace".
  std::string name() const;
  bool uses_bpf() const { return bpf_ != nullptr; }
  bool has_perf_events() const { return perf_ != nullptr; }
  // The rate at which the tracer has sampled since the last call, if it has backed off.
  std::optional<double> take_lowered_rate();
  // How long draining may wait as far as the rings go, unless a descriptor turns readable.
  Nanoseconds drain_interval() const;
  // The part of that which holds whatever else sets the pace.
  Nanoseconds breakpoints_patience() const;
  std::vector<int> wake_descriptors() const;

  // Merges its records with the others, and tells it the recipes. It must outlive our last call.
  void add(MallocSource& source) { malloc_ = &source; }

  void skip_samples_before(Nanoseconds time) { first_sample_time_ = time; }
  void drain(EventSink& sink);
  // Ends sampling and lets the targets go. Drain once more afterwards.
  void stop();
  Nanoseconds cpu_time() const;
  // Whether forks or mappings may have been missed since the last call.
  bool take_overflowed();

  void set_recipe(uint32_t pid, const Recipe& recipe) override;
  void drop_recipe(uint32_t pid) override;
  void set_thread_values(uint32_t pid, uint32_t tid, const Recipe::ThreadValues& values) override;
  void set_breakpoints(uint32_t pid, const std::vector<Breakpoint>& breakpoints, bool needs_recipe) override;
  // A stack of that process was cut. If perf cuts many, then under `automatic` ptrace takes over.
  void on_short_copy(uint32_t pid);
  const RecipeBook& recipes() const { return recipes_; }

 private:
  class Intake;

  void start(BackEnd back_end);
  void start_tracer(bool whole_subject);
  void release_shared_losses(Nanoseconds time, EventSink& sink);
  std::vector<Source*> sources() const;
  // What makes that source's times ours.
  Nanoseconds clock_shift(const Source* source) const;
  bool may_call_in_tracer() const;
  bool call_in_tracer();
  RecipeFollower* follower();

  CaptureOptions options_;
  Subject subject_;
  BackEnd back_end_{};
  std::unique_ptr<BpfSampler> bpf_;
  std::unique_ptr<PerfEvents> perf_;
  std::unique_ptr<PtraceSampler> ptrace_;
  std::unique_ptr<Breakpoints> breakpoints_;  // From the first that is set.
  MallocSource* malloc_ = nullptr;
  RecipeBook recipes_;
  SharedLosses shared_losses_{options_.event.period};
  std::vector<NoteEvent> notes_;
  std::map<uint32_t, int> cut_scores_;  // By process.
  std::vector<PendingRecord> pending_;
  Nanoseconds first_sample_time_ = 0;
  bool needs_timers_ = false;  // A process that ptrace does not sample has run since the last drain.
  bool stopped_ = false;
};

}  // namespace hotline
