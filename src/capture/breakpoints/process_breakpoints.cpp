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
      goes_through_bpf_(route.bpf != nullptr) {
  for (const Breakpoint& breakpoint : breakpoints) {
    if (breakpoint.may_rest) {
      const Group fresh{{cost_of(route, trap), cpu_time(), std::random_device()()}};
      groups_.try_emplace(breakpoint.budget, fresh).first->second.points.push_back(points_.size());
    }
    events_.turn(points_.size(), true);
    points_.push_back({breakpoint});
  }
}

bool ProcessBreakpoints::update(const std::vector<Breakpoint>& breakpoints) {
  const auto address_of = [](const Point& point) { return point.breakpoint.address; };
  if (!std::ranges::equal(points_, breakpoints, {}, address_of, &Breakpoint::address)) return false;
  for (auto& [number, group] : groups_) {
    for (const size_t index : group.points) {
      const uint64_t earned = breakpoints[index].earned_hits;
      const uint64_t earlier = std::exchange(points_[index].breakpoint.earned_hits, earned);
      if (earned > earlier) group.budget.grant(earned - earlier);
    }
  }
  return true;
}

Nanoseconds ProcessBreakpoints::cpu_time() { return cpu_time_ = std::max(cpu_time_, clock_now(clock_)); }

int64_t ProcessBreakpoints::charge(const Point& point, uint64_t hits, Nanoseconds time) {
  if (!point.breakpoint.may_rest) return kWholeHit;
  Group& group = groups_.at(point.breakpoint.budget);
  group.unspent_hits += hits;
  return time >= group.window_start ? group.budget.weight() : kWholeHit;
}

int64_t ProcessBreakpoints::weigh(Nanoseconds time, Address address) {
  for (Point& point : points_) {
    if (point.breakpoint.address != address) continue;
    ++point.explained_hits;
    has_new_hits_ = true;
    return charge(point, 1, time);
  }
  return 0;
}

void ProcessBreakpoints::turn(const Group& group, bool on) {
  for (const size_t index : group.points) events_.turn(index, on);
}

void ProcessBreakpoints::count() {
  constexpr Nanoseconds kCountingInterval = 100 * kMillisecond;
  const Nanoseconds start = clock_now();
  for (size_t index = 0; index < points_.size(); ++index) points_[index].counts = events_.read(index);
  // With thousands of events, that takes milliseconds.
  next_count_ = start + kCountingInterval + 100 * (clock_now() - start);
}

void ProcessBreakpoints::rest(Group& group) {
  turn(group, false);
  count();
  HitCounts sum;
  for (const size_t index : group.points)
    sum = {sum.hits + points_[index].counts.hits, sum.time_on + points_[index].counts.time_on};
  group.budget.begin_rest({sum.hits, sum.time_on / group.points.size()}, cpu_time());
}

void ProcessBreakpoints::before_drain() {
  for (auto& [number, group] : groups_) {
    if (group.budget.state() == State::in_window) rest(group);
  }
  if (clock_now() >= next_count_ || stopped_) count();
}

void ProcessBreakpoints::after_drain(Nanoseconds time, std::vector<MissedHitsEvent>& missed) {
  constexpr uint64_t kMostUnderWay = 4;
  for (Point& point : points_) {
    if (point.counts.hits <= point.explained_hits + (stopped_ ? 0 : kMostUnderWay)) continue;
    const uint64_t hits = point.counts.hits - std::exchange(point.explained_hits, point.counts.hits);
    missed.push_back({pid_, static_cast<int64_t>(hits) * charge(point, hits, time), why_missed_});
  }
  constexpr Nanoseconds kDrainWhileHit = 2 * kMillisecond;
  wants_quiet_ = std::exchange(has_new_hits_, false) && goes_through_bpf_;
  deadline_ = wants_quiet_ ? clock_now() + kDrainWhileHit : UINT64_MAX;
  if (stopped_) return;
  for (auto& [number, group] : groups_) {
    deadline_ = std::min(deadline_, steer(group, clock_now()));
    wants_quiet_ |= group.budget.state() == State::in_window;
  }
}

Nanoseconds ProcessBreakpoints::steer(Group& group, Nanoseconds now) {
  HitBudget& budget = group.budget;
  const uint64_t hits = std::exchange(group.unspent_hits, 0);
  if (budget.state() == State::on) {
    if (hits == 0 || !budget.spend(hits, cpu_time())) return UINT64_MAX;
    group.window_start = UINT64_MAX;
    rest(group);
    // Those that came meanwhile are not of the next window.
    return now;
  }
  const Nanoseconds earlier_cpu_time = cpu_time_;
  if (const Nanoseconds left = budget.rest_left(cpu_time()); left != 0)
    return now + std::max(left, cpu_time_ == earlier_cpu_time ? kSchedulerTick : kMillisecond);
  budget.end_rest();
  group.window_start = clock_now();
  turn(group, true);
  return budget.state() == State::on ? UINT64_MAX : clock_now() + budget.window();
}

void ProcessBreakpoints::stop() {
  stopped_ = true;
  for (size_t index = 0; index < points_.size(); ++index) events_.turn(index, false);
}

}  // namespace hotline
