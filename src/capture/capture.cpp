#include "capture/capture.h"

#include <algorithm>

#include "base/error.h"
#include "base/prefetch.h"
#include "capture/bpf/bpf_sampler.h"
#include "capture/perf/perf_events.h"
#include "capture/ptrace/ptrace_sampler.h"

namespace hotline {
namespace {

constexpr size_t kUsualSnapshotSize = 16 << 10;

template <typename Wanted>
class SampleFilter final : public EventSink {
 public:
  SampleFilter(EventSink& sink, Wanted wanted) : sink_(sink), wanted_(wanted) {}
  void on_event(Nanoseconds time, const Event& event) override { sink_.on_event(time, event); }
  void on_snapshot(const Snapshot& snapshot) override {
    if (wanted_(snapshot)) sink_.on_snapshot(snapshot);
  }

 private:
  EventSink& sink_;
  Wanted wanted_;
};

// Nothing if perf events are refused and tracing can do without them.
std::optional<PerfPermission> perf_permission(const CaptureOptions& options, bool may_trace) {
  try {
    return check_perf_permission(options.event);
  } catch (const Error& refusal) {
    if (options.switches || !options.event.is_clock()) throw;
    if (!may_trace) fail("{}, or use --capture ptrace", refusal.what());
    return std::nullopt;
  }
}

}  // namespace

bool traces_everything(const CaptureOptions& options) {
  const bool by_choice = options.back_end == BackEnd::ptrace;
  return !perf_permission(options, by_choice || options.back_end == BackEnd::automatic) || by_choice;
}

Capture::Capture(const CaptureOptions& options, const Subject& subject)
    : options_(options), subject_(subject) {
  if (options.back_end != BackEnd::automatic) {
    start(options.back_end);
    return;
  }
  std::exception_ptr perf_refusal;
  for (const BackEnd back_end : {BackEnd::bpf, BackEnd::perf, BackEnd::ptrace}) {
    try {
      start(back_end);
      return;
    } catch (const Error&) {
      perf_.reset();
      bpf_.reset();
      if (back_end == BackEnd::perf) perf_refusal = std::current_exception();
      // For what only perf events can do, their refusal is the cause to tell of.
      const bool needs_perf = !options.event.is_clock() || options.switches || !subject.cgroup.empty();
      if (back_end == BackEnd::ptrace)
        std::rethrow_exception(needs_perf ? perf_refusal : std::current_exception());
    }
  }
}

Capture::~Capture() = default;

void Capture::start(BackEnd back_end) {
  back_end_ = back_end;
  if (back_end == BackEnd::ptrace && !subject_.cgroup.empty()) fail("--cgroup needs --capture bpf or perf");
  // A signal at each page fault would abort the fault, for ever.
  if (back_end == BackEnd::ptrace && !options_.event.is_clock())
    fail("-e {} needs --capture bpf or perf", options_.event.name);
  // The kernel runs programs on tracepoints with another context.
  if (back_end == BackEnd::bpf && options_.event.type == PERF_TYPE_TRACEPOINT)
    fail("tracepoints need --capture perf");

  const auto permission = perf_permission(options_, back_end == BackEnd::ptrace);
  samples_kernel_ = permission && permission->kernel && back_end != BackEnd::ptrace;
  if (back_end == BackEnd::bpf) bpf_ = std::make_unique<BpfSampler>();
  if (permission) {
    const PerfEvents::Options perf{.event = options_.event,
                                   .samples = back_end == BackEnd::bpf    ? PerfEvents::Samples::through_bpf
                                              : back_end == BackEnd::perf ? PerfEvents::Samples::with_stacks
                                                                          : PerfEvents::Samples::none,
                                   .kernel = permission->kernel,
                                   .switches = options_.switches,
                                   .bpf_program = bpf_ ? bpf_->program_fd() : -1};
    perf_ = std::make_unique<PerfEvents>(perf, subject_);
  }
  if (back_end == BackEnd::ptrace) {
    ptrace_ = std::make_unique<PtraceSampler>(
        TracerOptions{options_.event, permission.has_value(), true, subject_});
  }
}

std::string Capture::name() const {
  if (back_end_ == BackEnd::perf) return ptrace_ ? "perf and ptrace" : "perf";
  return back_end_ == BackEnd::bpf ? "bpf" : "ptrace";
}

Nanoseconds Capture::drain_interval() const { return (bpf_ ? 250 : 10) * kMillisecond; }

std::vector<Source*> Capture::sources() const {
  std::vector<Source*> all{perf_.get(), bpf_.get(), ptrace_.get()};
  std::erase(all, nullptr);
  return all;
}

std::vector<int> Capture::wake_descriptors() const {
  std::vector<int> all;
  for (const Source* source : sources())
    std::ranges::copy(source->wake_descriptors(), std::back_inserter(all));
  return all;
}

void Capture::drain(EventSink& sink) {
  // A record is in its ring before anything that it causes gets its time. So all that can matter to a
  // record older than this moment is visible after it, whichever CPU wrote it.
  const Nanoseconds until = clock_now();
  pending_.clear();
  for (Source* source : sources()) source->collect(until, pending_);
  std::ranges::stable_sort(pending_, {}, &PendingRecord::time);
  for (const PendingRecord& record : pending_) {
    // Another CPU wrote it. Unwinding reads a word at a time, and would wait for each cache line in turn.
    if (&record != &pending_.back()) {
      const Bytes next = (&record + 1)->bytes;
      prefetch(next.first(std::min(next.size(), kUsualSnapshotSize)));
    }
    const bool may_be_taken_over = ptrace_ && record.source == perf_.get();
    SampleFilter filter(sink, [&](const Snapshot& snapshot) {
      return snapshot.time >= first_sample_time_ && !(may_be_taken_over && ptrace_->samples(snapshot.pid));
    });
    record.source->deliver(record, filter);
  }
  for (Source* source : sources()) source->release(sink);
  for (NoteEvent& note : std::exchange(notes_, {})) sink.on_event(until, std::move(note));
}

void Capture::stop() {
  stopped_ = true;
  if (perf_) perf_->stop();
  if (ptrace_) ptrace_->stop();
}

Nanoseconds Capture::cpu_time() const { return perf_ ? perf_->cpu_time() : ptrace_->cpu_time(); }

bool Capture::take_overflowed() { return perf_ && perf_->take_overflowed(); }

RecipeFollower* Capture::follower() {
  return bpf_ ? static_cast<RecipeFollower*>(bpf_.get()) : ptrace_.get();
}

void Capture::set_recipe(uint32_t pid, const Recipe& recipe) {
  recipes_.by_process.insert_or_assign(pid, recipe);
  if (follower() == nullptr && options_.back_end == BackEnd::automatic && options_.event.is_clock() &&
      !stopped_) {
    ptrace_ = std::make_unique<PtraceSampler>(TracerOptions{options_.event, true, false, subject_});
    for (const auto& [tid, values] : recipes_.values_by_thread) ptrace_->set_thread_values(pid, tid, values);
  }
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

void Capture::drop_recipe(uint32_t pid) {
  recipes_.by_process.erase(pid);
  if (follower() != nullptr) follower()->drop_recipe(pid);
}

void Capture::set_thread_values(uint32_t pid, uint32_t tid, const Recipe::ThreadValues& values) {
  recipes_.set_thread_values(tid, values);
  if (follower() != nullptr) follower()->set_thread_values(pid, tid, values);
}

}  // namespace hotline
