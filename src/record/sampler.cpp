#include "record/sampler.h"

#include <fmt/core.h>

#include "base/error.h"
#include "formats/frozen/freezer.h"
#include "runtimes/runtimes.h"

namespace hotline {
namespace {

constexpr Nanoseconds kHurriedDrain = 2 * kMillisecond;
// A runtime reads names from its live process, so its samples must not grow old.
constexpr Nanoseconds kDrainWithRuntimes = 50 * kMillisecond;
constexpr Nanoseconds kPollInterval = kDrainWithRuntimes * 9 / 10;

}  // namespace

Sampler::Sampler(const CaptureOptions& options, const Subject& subject, bool rotates, NamingThread& naming,
                 Freezer* freezer)
    : naming_(naming),
      event_(options.event),
      capture_(options, subject),
      header_{.event = options.event.name,
              .period = options.event.is_clock() ? options.event.period : 0,
              .wall = options.switches,
              .event_period = options.event.is_clock() ? 0 : static_cast<double>(options.event.period)},
      pipeline_(all_runtimes(), {.live = true,
                                 .follower = &capture_,
                                 .measures_memory = options.allocations,
                                 .carries_blocks = options.allocations && rotates,
                                 .breakpoints = &capture_,
                                 .machine = freezer != nullptr ? freezer : &Machine::live(),
                                 .own_children = subject.own_child != 0,
                                 .period = header_.period,
                                 .journal = freezer,
                                 .on_short_copy = [this](uint32_t pid) { capture_.on_short_copy(pid); }}) {
  for (const uint32_t pid : subject.list_processes()) {
    const std::string_view vm = vm_among(pipeline_.processes().get(pid).recognised());
    try {
      check_memory_access(pid, vm, options.switches);
    } catch (const Error& refusal) {
      if (std::ranges::count(subject.pids, pid) != 0) throw;
      pipeline_.on_event(0, NoteEvent{refusal.what(), pid});
    }
  }
  if (options.switches) {
    waiting_.emplace(pipeline_, SleeperReader(capture_.recipes(), capture_.uses_bpf()), options.event.period,
                     !capture_.has_perf_events());
  }
  // What was sampled while we were finding the VMs has none of their frames, so the recording begins now.
  capture_.skip_samples_before(UINT64_MAX);
  drain();
  begin_profile(clock_now());
  capture_.skip_samples_before(start_);
  earlier_cpu_time_ = capture_.cpu_time();
  if (waiting_) waiting_->adopt_threads(start_);
  if (options.allocations && subject.own_child == 0) note_attaching_for_malloc(pipeline_, subject);
}

void Sampler::sample_malloc(const MallocLobby& lobby, const std::string& command) {
  ProcessTable& processes = pipeline_.processes();
  MallocSource::Host host{.mode_of = [&](uint32_t pid) { return malloc_mode_of(processes.get(pid)); }};
  if (!capture_.has_perf_events()) host.read_mappings = [&](uint32_t pid) { processes.refresh(pid); };
  capture_.add(malloc_.emplace(lobby, capture_.recipes(), std::move(host)));
  malloc_notes_.emplace(pipeline_, command);
}

void Sampler::begin_profile(Nanoseconds start) {
  start_ = drained_until_ = start;
  header_.capture = capture_.name();
  header_.start = clock_now(CLOCK_REALTIME) - (clock_now() - start_);
  pipeline_.restart(start_);
  if (waiting_) waiting_->forget_stacks();
  if (!event_.is_clock())
    note(fmt::format("each sample stands for {} {}, not for time", event_.period, event_.name));
}

std::vector<uint32_t> Sampler::living_processes() {
  std::vector<uint32_t> pids;
  for (const auto& [pid, process] : pipeline_.processes().all()) {
    if (!process->has_exited() && !list_living_threads(pid).empty()) pids.push_back(pid);
  }
  std::ranges::sort(pids);
  return pids;
}

Nanoseconds Sampler::drain_interval() {
  if (pipeline_.in_a_hurry()) return std::min(kHurriedDrain, capture_.breakpoints_patience());
  if (waiting_) return std::min(waiting_->tick(), capture_.breakpoints_patience());
  return std::min(capture_.drain_interval(), pipeline_.can_wait() ? kSecond : kDrainWithRuntimes);
}

void Sampler::drain() {
  if (waiting_) waiting_->glance_at_contenders();
  drained_until_ = clock_now();
  pipeline_.next_round();
  capture_.drain(waiting_ ? static_cast<EventSink&>(*waiting_) : pipeline_);
  pipeline_.end_round();
  if (drained_until_ >= next_poll_ || pipeline_.in_a_hurry()) {
    pipeline_.poll_all();
    next_poll_ = drained_until_ + kPollInterval;
  }
  const bool overflowed = capture_.take_overflowed();
  missed_events_ |= overflowed;
  if (waiting_ && overflowed) {
    note("threads switched faster than Hotline could follow, so some waiting time is missing");
    waiting_->start_afresh(drained_until_);
  }
  if (waiting_) waiting_->read_sleepers(drained_until_);
}

void Sampler::deliver(bool ends_profile) {
  const bool missed_events = std::exchange(missed_events_, false);
  for (const auto& [pid, process] : pipeline_.processes().all()) {
    // One that was moved out of the cgroup ends without our hearing of it.
    const bool ended_unseen = ends_profile && !process->has_exited() && !ThreadStat::read(pid);
    if (missed_events || ended_unseen) pipeline_.processes().refresh(pid);
  }
  if (waiting_) {
    waiting_->settle(drained_until_);
    waiting_->adopt_threads(drained_until_);
  }
  header_.capture = capture_.name();
  delivered_samples_ += pipeline_.pending_samples();
  if (const auto rate = ends_profile ? capture_.take_lowered_rate() : std::nullopt) {
    note(fmt::format(
        "ptrace took {:.0f} samples a second, and weighted them, to spare the program; -F sets the rate",
        *rate));
  }
  if (malloc_notes_) malloc_notes_->look(ends_profile);
  if (ends_profile) pipeline_.settle();
  const Nanoseconds cpu_time = std::max(capture_.cpu_time(), earlier_cpu_time_);
  naming_.deliver({.batch = pipeline_.take_batch(),
                   .header = header_,
                   .duration = drained_until_ - start_,
                   .cpu_time = cpu_time - earlier_cpu_time_,
                   .ends_profile = ends_profile});
  if (ends_profile) earlier_cpu_time_ = cpu_time;
}

void Sampler::rotate() {
  deliver(true);
  begin_profile(drained_until_);
}

void Sampler::finish() {
  capture_.stop();
  drain();
  deliver(true);
}

}  // namespace hotline
