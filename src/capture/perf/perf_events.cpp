#include "capture/perf/perf_events.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "capture/kernel_facts.h"

namespace hotline {
namespace {

constexpr const char* kRingWasFull = "the ring buffer was full";
constexpr Nanoseconds kBusyDrain = 10 * kMillisecond;
constexpr Nanoseconds kQuietDrain = 250 * kMillisecond;
constexpr Nanoseconds kShortestTurn = 20 * kMillisecond;

// The time that `action` takes, times 200: waiting that long keeps it to half a percent.
template <typename Action>
Nanoseconds rest_after(Action action, clockid_t clock = CLOCK_THREAD_CPUTIME_ID) {
  const Nanoseconds start = clock_now(clock);
  action();
  return 200 * (clock_now(clock) - start);
}

void announce(uint32_t pid, Nanoseconds time, EventSink& sink) {
  for (const uint32_t tid : list_living_threads(pid))
    sink.on_event(time, NameEvent{pid, tid, read_thread_name(pid, tid)});
}

}  // namespace

PerfEvents::PerfEvents(const PerfOptions& options, const Subject& subject)
    : options_(options), subject_(subject), start_(kernel_now()), events_(options, subject) {
  if (!events_.times_threads()) return;
  ledger_.emplace(*dither_, options.kernel ? UnsampledEvent::kSkipped : UnsampledEvent::kInKernel,
                  subject.held_child != 0 ? 0 : kernel_now());
}

void PerfEvents::collect(Nanoseconds until, std::vector<PendingRecord>& records) {
  const Nanoseconds from = std::exchange(collected_until_, until);
  for (PerfRing& ring : events_.rings()) {
    Nanoseconds previous = from;
    ring.read([&](Bytes record) {
      const auto [pid, tid, time] = parser_.origin_of(record);
      if (time >= until) return false;
      if (ByteReader(record).u32() == PERF_RECORD_LOST) {
        // Its own time is later than that of the record that it comes before.
        records.push_back({previous, this, record, ring.cpu()});
      } else if (!events_.hears_machine() || options_.family()->contains(pid)) {
        records.push_back({previous = time, this, record, ring.cpu()});
      }
      return true;
    });
  }
}

void PerfEvents::deliver(const PendingRecord& record, EventSink& sink) {
  const auto header = ByteReader(record.bytes).read<perf_event_header>();
  has_begun_ = true;
  if (header.type == PERF_RECORD_SAMPLE) {
    auto sample = parser_.parse_sample(record.bytes);
    if (dither_ != nullptr && sample.period == WIRE_BREAKPOINT_PERIOD) {
      sample.snapshot.trigger = Trigger::breakpoint;
      return sink.on_snapshot(sample.snapshot);
    }
    if (dither_ != nullptr && !dither_->is_in_turn(sample.period, sample.snapshot.time)) return;
    if (ledger_) enter_in_ledger(record, header, sink);
    return sink.on_snapshot(sample.snapshot);
  }
  if (ledger_) enter_in_ledger(record, header, sink);
  if (header.type == PERF_RECORD_SWITCH && !options_.switches) return;
  const auto event = parser_.parse_event(record.bytes);
  if (!event) return;
  if (header.type == PERF_RECORD_LOST) {
    overflowed_ = has_new_losses_ = true;
    lost_records_ += std::get<LossEvent>(*event).count;
    return;
  }
  watch_for_setuid(*event);
  if (ledger_) swap_guard_.on_event(*event);
  sink.on_event(parser_.time_of(record.bytes), *event);
}

void PerfEvents::enter_in_ledger(const PendingRecord& record, const perf_event_header& header,
                                 EventSink& sink) {
  const auto [pid, tid, time] = parser_.origin_of(record.bytes);
  const TimerLedger::Moment moment{record.cpu, pid, tid, time};
  switch (header.type) {
    case PERF_RECORD_SAMPLE:
      return ledger_->sampled(moment, sink);
    case PERF_RECORD_SWITCH:
      return (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0 ? ledger_->switched_out(moment, sink)
                                                              : ledger_->switched_in(moment);
    case PERF_RECORD_EXIT:
      return ledger_->exited(moment, sink);
    case PERF_RECORD_COMM:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_FORK:
      return ledger_->seen(moment, sink);
    case PERF_RECORD_LOST:
      return ledger_->forget(record.cpu);
    default:
      return;
  }
}

// A program that gains privileges sheds its perf events, even root's. That looks like an exit in mid-exec.
void PerfEvents::watch_for_setuid(const Event& event) {
  if (options_.samples == PerfOptions::Samples::none || events_.cgroup() != nullptr ||
      events_.hears_machine())
    return;
  if (const auto* name = std::get_if<NameEvent>(&event); name != nullptr && name->exec)
    in_exec_.insert(name->pid);
  if (const auto* map = std::get_if<MapEvent>(&event)) in_exec_.erase(map->pid);
  if (const auto* exit = std::get_if<ExitEvent>(&event); exit != nullptr && in_exec_.erase(exit->pid) != 0)
    shook_off_.push_back(exit->pid);
}

void PerfEvents::release(EventSink& sink) {
  for (PerfRing& ring : events_.rings()) {
    // It tells of a loss only with its next record.
    if (ring.is_nearly_full()) {
      has_new_losses_ = true;
      if (ledger_) ledger_->forget(ring.cpu());
    }
    ring.release();
  }
  if (ledger_) {
    poll_hidden(sink);
    stopped_at_ != 0 ? ledger_->finish(stopped_at_, sink) : ledger_->run_all_until(collected_until_, sink);
  }
  report_losses(sink);
  if (stopped_at_ != 0) return;
  take_in_newcomers(sink);
  take_turn();
}

void PerfEvents::report_losses(EventSink& sink) {
  // The last loss is never told of, for want of a next record.
  if (!std::exchange(has_new_losses_, false) && stopped_at_ == 0) return;
  if (options_.samples != PerfOptions::Samples::with_stacks) return;  // Whatever was lost, it was no sample.
  const uint64_t counted = events_.counts_losses() ? events_.read_lost_samples() : lost_records_;
  const uint64_t lost = ledger_ && counted != 0 ? ticks_missing(counted) : counted - reported_losses_;
  reported_losses_ = counted;
  if (lost != 0) sink.on_event(collected_until_, LossEvent{lost, kRingWasFull});
}

// The kernel counts the losses of a timer out of its turn too, and not the ticks that it withheld while a
// ring was full. So the CPU time that nothing else stands for is the better measure.
uint64_t PerfEvents::ticks_missing(uint64_t counted) {
  const Nanoseconds used = events_.read_cpu_time();
  const Nanoseconds uncollected =
      stopped_at_ != 0 ? 0 : (kernel_now() - collected_until_) * events_.rings().size();
  const Nanoseconds missing = used - std::min(used, ledger_->accounted() + uncollected);
  // A brief loss cannot have hidden much.
  const Nanoseconds lost = std::min(missing, counted * dither_->nominal() * (stopped_at_ != 0 ? 2 : 1));
  const Nanoseconds period = dither_->period(dither_->current());
  const uint64_t ticks = (lost - std::min(lost, lost_time_)) / period;
  lost_time_ += ticks * period;
  return ticks;
}

void PerfEvents::take_in_newcomers(EventSink& sink) {
  if (events_.follow_cgroup()) {
    for (const uint32_t pid : subject_.list_processes()) announce(pid, collected_until_, sink);
  }
  if (!options_.kernel) {
    for (const uint32_t pid : std::exchange(shook_off_, {})) hidden_.add(pid);
  }
  if (shook_off_.empty()) return;
  const Subject privileged{.pids = std::exchange(shook_off_, {})};
  try {
    events_.attach(privileged);
  } catch (const Error& error) {
    return sink.on_event(collected_until_, NoteEvent{error.what()});
  }
  for (const uint32_t pid : privileged.list_processes()) {
    announce(pid, collected_until_, sink);
    for (const MapsEntry& entry : read_maps(pid)) {
      if (entry.executable) sink.on_event(collected_until_, to_map_event(pid, entry));
    }
  }
}

void PerfEvents::poll_hidden(EventSink& sink) {
  if (stopped_at_ == 0 && collected_until_ < next_hidden_poll_) return;
  // Oftener than the rest of our work, since what one uses after its last poll is missed.
  next_hidden_poll_ =
      collected_until_ + rest_after([&] { hidden_time_ += hidden_.poll(collected_until_, sink); }) / 10;
}

void PerfEvents::take_turn() {
  const Nanoseconds now = kernel_now();
  if (dither_ == nullptr || dither_->timers() == 1 || now < turn_may_end_) return;
  // A command's exec starts its first timer, whoever's turn it is.
  if (!has_begun_ || is_resting_) return;
  const Nanoseconds rest =
      turn_may_end_ == 0 ? 0 : rest_after([&] { events_.begin_next_turn(); }, CLOCK_MONOTONIC);
  // Where we would not wake so often anyway, a turn is a sixteenth of the recording so far.
  const Nanoseconds grown = std::min((now - start_) / 16, usual_drain());
  plan_turn(std::max({kShortestTurn, 20 * dither_->nominal(), grown, rest}));
}

void PerfEvents::rest_unless(bool needed) {
  // Only the ledger notices a process that runs without timers.
  if (!ledger_ || dither_->timers() == 1 || stopped_at_ != 0) return;
  if (needed || last_needed_ == 0) last_needed_ = collected_until_;
  const bool rests = collected_until_ - last_needed_ > calm_before_rest_;
  if (std::exchange(is_resting_, rests) == rests) return;
  events_.run_timers(!rests);
  // Each waking comes up to one drain late, so they must stay few.
  if (!rests) calm_before_rest_ *= 4;
}

void PerfEvents::plan_turn(Nanoseconds length) {
  turn_may_end_ = kernel_now() + dither_->draw_length(length);
  turn_must_end_ = turn_may_end_ + length / 2;
}

Nanoseconds PerfEvents::usual_drain() const {
  return options_.samples == PerfOptions::Samples::through_bpf && !events_.hears_machine() ? kQuietDrain
                                                                                           : kBusyDrain;
}

Nanoseconds PerfEvents::patience() const {
  if (is_resting_) return usual_drain();
  return std::min(usual_drain(), turn_must_end_ - std::min(turn_must_end_, kernel_now()));
}

std::vector<int> PerfEvents::wake_descriptors() const {
  std::vector<int> descriptors(events_.rings().size());
  std::ranges::transform(events_.rings(), descriptors.begin(), &PerfRing::fd);
  if (events_.cgroup() != nullptr) descriptors.push_back(events_.cgroup()->wake_descriptor());
  return descriptors;
}

void PerfEvents::stop() {
  stopped_at_ = kernel_now();
  events_.stop();
}

Nanoseconds PerfEvents::cpu_time() {
  const Nanoseconds now = kernel_now();
  if (!options_.event.is_clock() || (stopped_at_ == 0 && now < cpu_time_good_until_)) return cpu_time_;
  const auto read = [&] {
    const Nanoseconds stolen = options_.bpf != nullptr ? options_.bpf->stolen_time() : 0;
    cpu_time_ = std::max(events_.read_cpu_time(), stolen) - stolen + hidden_time_;
  };
  cpu_time_good_until_ = now + rest_after(read);
  return cpu_time_;
}

}  // namespace hotline
