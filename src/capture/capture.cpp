#include "capture/capture.h"

#include <algorithm>
#include <future>

#include "base/error.h"
#include "capture/bpf/bpf_sampler.h"
#include "capture/breakpoints/breakpoints.h"
#include "capture/kernel_facts.h"
#include "capture/malloc/malloc_source.h"
#include "capture/perf/perf_events.h"
#include "capture/ptrace/ptrace_sampler.h"

namespace hotline {
namespace {

// How much of a record is likely to be read: perf's are mostly padding, and BPF's end with a recipe's pieces.
constexpr size_t kUsualSnapshotSize = 16 << 10;
constexpr size_t kLargeSnapshotSize = 96 << 10;
// Each sample takes one off, so a process's score grows while over 2% of its stacks are cut.
constexpr int kScoreOfCut = 50;
constexpr const char* kTimersRested = "it began while only VMs were being sampled";

// Another CPU wrote the record, and a walk would wait for each cache line in turn. These loads wait together;
// prefetches would too, but the processor drops most of so many.
void load_into_cache(Bytes record, size_t most) {
  constexpr size_t kCacheLine = 64;
  const volatile uint8_t* bytes = record.data();
  for (size_t at = 0; at < std::min(record.size(), most); at += kCacheLine) static_cast<void>(bytes[at]);
}

// Nothing if perf events are refused and tracing can do without them.
std::optional<PerfPermission> perf_permission(const CaptureOptions& options, bool may_trace) {
  try {
    return check_perf_permission(options.event);
  } catch (const Error& refusal) {
    if (!options.event.is_clock()) throw;
    if (!may_trace) fail("{}, or use --capture ptrace", refusal.what());
    return std::nullopt;
  }
}

}  // namespace

// Passes on what one source delivers: on our clock, weighed, and without the samples that are not wanted.
class Capture::Intake final : public EventSink {
 public:
  Intake(Capture& capture, const Source* source, EventSink& sink)
      : capture_(capture), source_(source), sink_(sink), shift_(capture.clock_shift(source)) {}

  void on_event(Nanoseconds time, const Event& event) override {
    if (capture_.malloc_ != nullptr && capture_.malloc_->is_stale(event)) return;
    if (const auto* loss = std::get_if<LossEvent>(&event); loss != nullptr && is_from_timers()) {
      const LossEvent weighed{capture_.perf_->weigh_many(time, loss->count), loss->reason};
      return capture_.ptrace_ ? capture_.shared_losses_.hold(time + shift_, weighed)
                              : sink_.on_event(time + shift_, weighed);
    }
    if (const auto* exit = std::get_if<ExitEvent>(&event)) capture_.cut_scores_.erase(exit->tid);
    if (auto note =
            capture_.breakpoints_ ? capture_.breakpoints_->on_event(time + shift_, event) : std::nullopt)
      capture_.notes_.push_back(std::move(*note));
    const auto* unsampled = std::get_if<UnsampledEvent>(&event);
    if (unsampled == nullptr) return sink_.on_event(time + shift_, event);
    note_running(unsampled->pid, unsampled->time);
    if (!is_wanted(time + shift_, unsampled->pid)) return;
    if (is_from_timers() && capture_.perf_->is_resting()) {
      return sink_.on_event(time + shift_,
                            UnsampledEvent{unsampled->pid, unsampled->tid, unsampled->time, kTimersRested});
    }
    sink_.on_event(time + shift_, event);
  }

  void on_snapshot(const Snapshot& taken) override {
    if (taken.trigger == Trigger::malloc) return sink_.on_snapshot(taken);
    Snapshot snapshot = taken;
    snapshot.time += shift_;
    if (taken.trigger == Trigger::breakpoint) {
      snapshot.weight = capture_.breakpoints_ ? capture_.breakpoints_->weigh(snapshot) : 0;
      if (snapshot.weight != 0 && snapshot.time >= capture_.first_sample_time_) sink_.on_snapshot(snapshot);
      return;
    }
    if (is_from_timers()) snapshot.weight = capture_.perf_->weigh(taken.time);
    auto& scores = capture_.cut_scores_;
    if (const auto score = scores.find(taken.pid); score != scores.end() && --score->second == 0)
      scores.erase(score);
    if (snapshot.weight == 0) return;
    note_running(snapshot.pid, snapshot.weight * capture_.options_.event.period);
    if (is_wanted(snapshot.time, snapshot.pid)) sink_.on_snapshot(snapshot);
  }

 private:
  bool is_from_timers() const { return source_ != capture_.ptrace_.get(); }
  // Whether it comes from perf's timers for a process that the tracer samples.
  bool is_taken_over(uint32_t pid) const {
    return capture_.ptrace_ && source_ == capture_.perf_.get() && capture_.ptrace_->samples(pid);
  }
  void note_running(uint32_t pid, Nanoseconds length) {
    if (is_taken_over(pid)) return capture_.shared_losses_.hear(length);
    capture_.needs_timers_ |= is_from_timers();
  }
  bool is_wanted(Nanoseconds time, uint32_t pid) const {
    return time >= capture_.first_sample_time_ && !is_taken_over(pid);
  }

  Capture& capture_;
  const Source* source_;
  EventSink& sink_;
  Nanoseconds shift_;
};

Capture::Capture(const CaptureOptions& options, const Subject& subject)
    : options_(options), subject_(subject) {
  if (options.back_end != BackEnd::automatic) {
    start(options.back_end);
    return;
  }
  std::exception_ptr perf_refusal;
  std::vector order{BackEnd::bpf, BackEnd::perf, BackEnd::ptrace};
  // For thousands of threads on many CPUs, perf is the last resort.
  if (!EventSet::suits(subject)) std::swap(order[1], order[2]);
  for (const BackEnd back_end : order) {
    try {
      start(back_end);
      return;
    } catch (const Error&) {
      perf_.reset();
      bpf_.reset();
      if (back_end == BackEnd::perf) perf_refusal = std::current_exception();
      // For what only perf events can do, their refusal is the cause to tell of.
      const bool needs_perf = !options.event.is_clock() || !subject.cgroup.empty();
      if (back_end == order.back())
        std::rethrow_exception(needs_perf ? perf_refusal : std::current_exception());
    }
  }
}

Capture::~Capture() = default;

void Capture::start(BackEnd back_end) {
  back_end_ = back_end;
  if (back_end == BackEnd::ptrace && !subject_.cgroup.empty()) fail("--cgroup needs --capture bpf or perf");
  if (back_end == BackEnd::ptrace && !options_.event.is_clock())
    fail("-e {} needs --capture bpf or perf", options_.event.name);
  // The kernel runs programs on tracepoints with another context.
  if (back_end == BackEnd::bpf && options_.event.type == PERF_TYPE_TRACEPOINT)
    fail("tracepoints need --capture perf");

  // Meanwhile, since the machine's first perf event waits some ten milliseconds for all CPUs.
  std::future<std::unique_ptr<BpfSampler>> loading;
  if (back_end == BackEnd::bpf) loading = std::async([&] { return std::make_unique<BpfSampler>(subject_); });
  const auto permission = perf_permission(options_, back_end == BackEnd::ptrace);
  if (loading.valid()) bpf_ = loading.get();
  if (permission && (back_end != BackEnd::ptrace || EventSet::suits(subject_))) {
    const PerfOptions perf{.event = options_.event,
                           .samples = back_end == BackEnd::bpf    ? PerfOptions::Samples::through_bpf
                                      : back_end == BackEnd::perf ? PerfOptions::Samples::with_stacks
                                                                  : PerfOptions::Samples::none,
                           .kernel = permission->kernel,
                           .switches = options_.switches,
                           .bpf = bpf_.get()};
    perf_ = std::make_unique<PerfEvents>(perf, subject_);
  }
  if (back_end == BackEnd::ptrace) start_tracer(true);
}

void Capture::start_tracer(bool whole_subject) {
  ptrace_ = std::make_unique<PtraceSampler>(TracerOptions{options_.event.period, !options_.rate_is_chosen,
                                                          perf_ != nullptr, whole_subject, subject_});
}

std::optional<double> Capture::take_lowered_rate() {
  return ptrace_ ? ptrace_->take_lowered_rate() : std::nullopt;
}

std::string Capture::name() const {
  if (back_end_ == BackEnd::perf) return ptrace_ ? "perf and ptrace" : "perf";
  return back_end_ == BackEnd::bpf ? "bpf" : "ptrace";
}

Nanoseconds Capture::drain_interval() const {
  const Nanoseconds usual = std::min(perf_ ? perf_->patience() : 10 * kMillisecond, breakpoints_patience());
  // A program whose stacks are too deep for perf mostly shows it at once.
  const bool watches_for_cuts =
      may_call_in_tracer() && !ptrace_ && clock_now() - first_sample_time_ < 20 * kMillisecond;
  return watches_for_cuts ? std::min(usual, 2 * kMillisecond) : usual;
}

Nanoseconds Capture::breakpoints_patience() const {
  return breakpoints_ ? breakpoints_->patience() : UINT64_MAX;
}

Nanoseconds Capture::clock_shift(const Source* source) const {
  return source == ptrace_.get() || source == malloc_ ? 0 : time_namespace_offset();
}

std::vector<Source*> Capture::sources() const {
  std::vector<Source*> all{perf_.get(), bpf_.get(), ptrace_.get(), malloc_};
  std::erase(all, nullptr);
  return all;
}

std::vector<int> Capture::wake_descriptors() const {
  std::vector<int> all;
  if (breakpoints_ && breakpoints_->want_quiet()) return all;
  for (const Source* source : sources())
    std::ranges::copy(source->wake_descriptors(), std::back_inserter(all));
  return all;
}

void Capture::drain(EventSink& sink) {
  if (breakpoints_) breakpoints_->before_drain();
  // A record is in its ring before anything that it causes gets its time. So all that can matter to a
  // record older than this moment is visible after it, whichever CPU wrote it.
  const Nanoseconds until = clock_now();
  pending_.clear();
  for (Source* source : sources()) {
    const size_t first = pending_.size();
    const Nanoseconds shift = clock_shift(source);
    source->collect(until - shift, pending_);
    for (PendingRecord& record : std::span(pending_).subspan(first)) record.time += shift;
  }
  std::ranges::stable_sort(pending_, {}, &PendingRecord::time);
  for (const PendingRecord& record : pending_) {
    load_into_cache(record.bytes, record.source == bpf_.get() ? kLargeSnapshotSize : kUsualSnapshotSize);
    Intake intake(*this, record.source, sink);
    record.source->deliver(record, intake);
  }
  for (Source* source : sources()) {
    Intake intake(*this, source, sink);
    source->release(intake);
  }
  if (breakpoints_) breakpoints_->after_drain(until, sink);
  if (perf_ && ptrace_) perf_->rest_unless(std::exchange(needs_timers_, false));
  if (ptrace_) release_shared_losses(until, sink);
  for (NoteEvent& note : std::exchange(notes_, {})) sink.on_event(until, std::move(note));
}

void Capture::release_shared_losses(Nanoseconds time, EventSink& sink) {
  const Census census = ptrace_->census();
  if (auto loss = shared_losses_.release(stopped_ ? UINT64_MAX : census.time, census.cpu_time))
    sink.on_event(time, std::move(*loss));
}

void Capture::stop() {
  stopped_ = true;
  if (malloc_ != nullptr) malloc_->stop();
  if (breakpoints_) breakpoints_->stop();
  if (perf_) perf_->stop();
  if (ptrace_) ptrace_->stop();
}

Nanoseconds Capture::cpu_time() const { return perf_ ? perf_->cpu_time() : ptrace_->census().cpu_time; }

bool Capture::take_overflowed() { return perf_ && perf_->take_overflowed(); }

RecipeFollower* Capture::follower() {
  return bpf_ ? static_cast<RecipeFollower*>(bpf_.get()) : ptrace_.get();
}

bool Capture::may_call_in_tracer() const {
  return back_end_ == BackEnd::perf && options_.back_end == BackEnd::automatic && options_.event.is_clock() &&
         !stopped_;
}

// False if ptrace may not take processes over from perf.
bool Capture::call_in_tracer() {
  if (!may_call_in_tracer()) return false;
  if (ptrace_) return true;
  start_tracer(false);
  for (const auto& [tid, values] : recipes_.values_by_thread) ptrace_->set_thread_values(0, tid, values);
  return true;
}

void Capture::on_short_copy(uint32_t pid) {
  if (!may_call_in_tracer() || (ptrace_ && ptrace_->samples(pid))) return;
  if ((cut_scores_[pid] += kScoreOfCut) <= 3 * kScoreOfCut) return;
  cut_scores_.erase(pid);
  if (may_read_memory(pid) && call_in_tracer()) ptrace_->take_over(pid);
}

void Capture::set_recipe(uint32_t pid, const Recipe& recipe) {
  recipes_.by_process.insert_or_assign(pid, recipe);
  if (malloc_ != nullptr) malloc_->set_recipe(pid, recipe);
  call_in_tracer();
  if (follower() != nullptr) {
    follower()->set_recipe(pid, recipe);
  } else if (!stopped_) {
    notes_.push_back(
        {options_.event.is_clock()
             ? "--capture perf cannot copy the frames that a VM keeps on its heap; leave --capture out"
             : "with -e, only bpf can copy the frames that a VM keeps on its heap; run it with sudo",
         pid});
  }
}

void Capture::set_breakpoints(uint32_t pid, const std::vector<Breakpoint>& breakpoints, bool needs_recipe) {
  if (breakpoints.empty()) {
    if (breakpoints_) breakpoints_->drop(pid);
    if (ptrace_) ptrace_->stop_at_breakpoints(pid, false);
    return;
  }
  if (stopped_) return;
  const bool has_stacks = back_end_ == BackEnd::perf && !needs_recipe;
  const HitRoute route{.bpf = bpf_.get(), .rings = has_stacks ? &perf_->events() : nullptr};
  try {
    if (!breakpoints_) breakpoints_ = std::make_unique<Breakpoints>();
    if (route.stops() && !ptrace_ && !call_in_tracer())
      fail("--capture perf cannot copy the frames that a VM keeps on its heap; leave --capture out");
    breakpoints_->set(pid, breakpoints, route);
  } catch (const Error& refusal) {
    fail("a VM's memory is not measured, since {}. CPU time is still recorded", refusal.what());
  }
  if (route.stops()) ptrace_->stop_at_breakpoints(pid, true);
}

void Capture::drop_recipe(uint32_t pid) {
  recipes_.by_process.erase(pid);
  if (follower() != nullptr) follower()->drop_recipe(pid);
}

void Capture::set_thread_values(uint32_t pid, uint32_t tid, const Recipe::ThreadValues& values) {
  recipes_.set_thread_values(tid, values);
  if (malloc_ != nullptr) malloc_->set_thread_values(pid, tid, values);
  if (follower() != nullptr) follower()->set_thread_values(pid, tid, values);
}

}  // namespace hotline
