#include "capture/breakpoints/process_breakpoints.h"

#include <algorithm>

namespace hotline {
namespace {

using State = HitBudget::State;

// Another process's CPU time moves on no oftener than this.
constexpr Nanoseconds kSchedulerTick = 4 * kMillisecond;

// Beside the trap, whose cost varies tenfold with the hypervisor, these vary little.
HitCost cost_of(const HitRoute& route, Nanoseconds trap) {
  if (route.stops()) return {.pause = 2 * trap + 35 * kMicrosecond, .cpu_time = 2 * trap + 20 * kMicrosecond};
  const Nanoseconds copy = route.bpf != nullptr ? 2000 : 5000;
  return {trap + copy, trap + copy};
}

// It stays invalid for a process that has ended, and then reads as 0.
clockid_t cpu_clock_of(uint32_t pid) {
  clockid_t clock = INT32_MAX;
  clock_getcpuclockid(static_cast<pid_t>(pid), &clock);
  return clock;
}

}  // namespace

ProcessBreakpoints::ProcessBreakpoints(uint32_t pid, const std::vector<Breakpoint>& breakpoints,
                                       HitRoute route, Nanoseconds trap)
    : pid_(pid),
      why_missed_(route.stops() ? "the thread could not be stopped" : "the ring buffer was full"),
      clock_(cpu_clock_of(pid)),
      events_(pid, breakpoints, route),
      budget_(cost_of(route, trap), cpu_time(), std::random_device()()) {
  for (const Breakpoint& breakpoint : breakpoints) {
    events_.turn(points_.size(), true);
    points_.push_back({breakpoint});
  }
}

Nanoseconds ProcessBreakpoints::cpu_time() { return cpu_time_ = std::max(cpu_time_, clock_now(clock_)); }

int64_t ProcessBreakpoints::weigh(Nanoseconds time, Address address) {
  for (Point& point : points_) {
    if (point.breakpoint.address != address) continue;
    ++point.explained_hits;
    if (!point.breakpoint.may_rest) return kWholeHit;
    ++unspent_hits_;
    return time >= window_start_ ? budget_.weight() : kWholeHit;
  }
  return 0;
}

void ProcessBreakpoints::turn_resting_ones(bool on) {
  for (size_t index = 0; index < points_.size(); ++index) {
    if (points_[index].breakpoint.may_rest) events_.turn(index, on);
  }
}

void ProcessBreakpoints::count() {
  constexpr Nanoseconds kCountingInterval = 100 * kMillisecond;
  const Nanoseconds start = clock_now();
  for (size_t index = 0; index < points_.size(); ++index) points_[index].counts = events_.read(index);
  // With thousands of events, that takes milliseconds.
  next_count_ = start + kCountingInterval + 100 * (clock_now() - start);
}

void ProcessBreakpoints::rest() {
  turn_resting_ones(false);
  count();
  HitCounts sum;
  uint64_t resting = 0;
  for (const Point& point : points_) {
    if (!point.breakpoint.may_rest) continue;
    sum = {sum.hits + point.counts.hits, sum.time_on + point.counts.time_on};
    ++resting;
  }
  budget_.begin_rest({sum.hits, sum.time_on / std::max<uint64_t>(resting, 1)}, cpu_time());
}

void ProcessBreakpoints::before_drain() {
  if (budget_.state() == State::in_window) {
    rest();
  } else if (clock_now() >= next_count_ || stopped_) {
    count();
  }
}

void ProcessBreakpoints::after_drain(Nanoseconds time, std::vector<MissedHitsEvent>& missed) {
  constexpr uint64_t kMostUnderWay = 4;
  for (Point& point : points_) {
    if (point.counts.hits <= point.explained_hits + (stopped_ ? 0 : kMostUnderWay)) continue;
    const uint64_t hits = point.counts.hits - std::exchange(point.explained_hits, point.counts.hits);
    unspent_hits_ += point.breakpoint.may_rest ? hits : 0;
    const int64_t weight = point.breakpoint.may_rest && window_start_ <= time ? budget_.weight() : kWholeHit;
    missed.push_back({pid_, static_cast<int64_t>(hits) * weight, why_missed_});
  }
  deadline_ = stopped_ ? UINT64_MAX : steer(clock_now());
}

Nanoseconds ProcessBreakpoints::steer(Nanoseconds now) {
  const uint64_t hits = std::exchange(unspent_hits_, 0);
  if (budget_.state() == State::on) {
    if (hits == 0 || !budget_.spend(hits, cpu_time())) return UINT64_MAX;
    window_start_ = UINT64_MAX;
    rest();
    // Those that came meanwhile are not of the next window.
    return now;
  }
  const Nanoseconds earlier_cpu_time = cpu_time_;
  if (const Nanoseconds left = budget_.rest_left(cpu_time()); left != 0)
    return now + std::max(left, cpu_time_ == earlier_cpu_time ? kSchedulerTick : kMillisecond);
  budget_.end_rest();
  window_start_ = clock_now();
  turn_resting_ones(true);
  return budget_.state() == State::on ? UINT64_MAX : clock_now() + budget_.window();
}

void ProcessBreakpoints::stop() {
  stopped_ = true;
  for (size_t index = 0; index < points_.size(); ++index) events_.turn(index, false);
}

}  // namespace hotline
