#include "capture/perf/timer_ledger.h"

#include <algorithm>

namespace hotline {

TimerLedger::TimerLedger(const PeriodDither& dither, std::string why_withheld, Nanoseconds start)
    : dither_(dither), why_withheld_(std::move(why_withheld)), start_(start) {}

void TimerLedger::switched_in(const Moment& moment) {
  constexpr Nanoseconds kLongestSwitch = 5 * kMicrosecond;
  Moment& running = cpus_[moment.cpu];
  // A switch from one of our threads to another is their time too.
  const Nanoseconds since = moment.time - running.time < kLongestSwitch ? running.time : moment.time;
  running = {moment.cpu, moment.pid, moment.tid, since};
}

void TimerLedger::switched_out(const Moment& moment, EventSink& sink) {
  seen(moment, sink);
  cpus_[moment.cpu] = {.time = moment.time};
}

void TimerLedger::seen(const Moment& moment, EventSink& sink) {
  const auto [entry, is_first] = cpus_.try_emplace(moment.cpu);
  Moment& running = entry->second;
  if (running.tid != moment.tid) running = moment;
  // Had it not been running all along, a switch would have come first.
  if (is_first && start_ != 0) running.time = start_;
  run_until(running, moment.time, sink);
}

void TimerLedger::sampled(const Moment& moment, EventSink& sink) {
  seen(moment, sink);
  const size_t timer = dither_.timer_at(moment.time);
  Thread& thread = threads_[moment.tid];
  thread.pid = moment.pid;
  const Nanoseconds run = std::exchange(thread.since_tick[{moment.cpu, timer}], 0);
  accounted_ += dither_.period(timer);
  add_withheld(moment, static_cast<int64_t>(run - dither_.period(timer)), sink);
}

void TimerLedger::exited(const Moment& moment, EventSink& sink) {
  switched_out(moment, sink);
  if (const auto entry = threads_.extract(moment.tid))
    write_off(moment.tid, entry.mapped(), moment.time, sink);
}

void TimerLedger::run_all_until(Nanoseconds time, EventSink& sink) {
  for (auto& [cpu, running] : cpus_) {
    if (running.tid != 0) run_until(running, time, sink);
  }
}

void TimerLedger::finish(Nanoseconds time, EventSink& sink) {
  run_all_until(time, sink);
  cpus_.clear();
  for (const auto& [tid, thread] : std::exchange(threads_, {})) write_off(tid, thread, time, sink);
}

void TimerLedger::run_until(Moment& running, Nanoseconds time, EventSink& sink) {
  if (time <= running.time) return;
  const Nanoseconds since = std::exchange(running.time, time);
  const Nanoseconds turn_start = std::clamp(dither_.turn_start(), since, time);
  if (since < turn_start) run_timer(running, dither_.timer_at(since), turn_start - since, sink);
  if (turn_start < time) run_timer(running, dither_.current(), time - turn_start, sink);
}

void TimerLedger::run_timer(const Moment& moment, size_t timer, Nanoseconds length, EventSink& sink) {
  Thread& thread = threads_[moment.tid];
  thread.pid = moment.pid;
  Nanoseconds& run = thread.since_tick[{moment.cpu, timer}];
  run += length;
  // The latest tick's sample may yet come.
  const Nanoseconds period = dither_.period(timer);
  if (run < period * 3 / 2) return;
  const Nanoseconds missed = (run - period / 2) / period * period;
  run -= missed;
  add_withheld(moment, static_cast<int64_t>(missed), sink);
}

void TimerLedger::add_withheld(const Moment& moment, int64_t length, EventSink& sink) {
  withheld_ += length;
  // Less than this is only a tick's delay, which the next one makes up for.
  if (withheld_ < static_cast<int64_t>(dither_.nominal() / 2)) return;
  const auto time = static_cast<Nanoseconds>(std::exchange(withheld_, 0));
  accounted_ += time;
  sink.on_event(moment.time, UnsampledEvent{moment.pid, moment.tid, time, why_withheld_});
}

void TimerLedger::write_off(uint32_t tid, const Thread& thread, Nanoseconds time, EventSink& sink) {
  int64_t rest = 0;
  for (const auto& [where, run] : thread.since_tick) {
    const Nanoseconds period = dither_.period(where.second);
    add_withheld({.pid = thread.pid, .tid = tid, .time = time}, static_cast<int64_t>(run - run % period),
                 sink);
    rest += static_cast<int64_t>(run % period);
  }
  const int64_t sampled_elsewhere = std::clamp<int64_t>(-withheld_, 0, rest);
  withheld_ += sampled_elsewhere;
  accounted_ += rest - sampled_elsewhere;
  sink.on_event(time, UnsampledEvent{thread.pid, tid, static_cast<Nanoseconds>(rest - sampled_elsewhere),
                                     UnsampledEvent::kTooShort});
}

}  // namespace hotline
