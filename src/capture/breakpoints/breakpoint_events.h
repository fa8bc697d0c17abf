#pragma once

#include <map>
#include <set>

#include "capture/breakpoint.h"
#include "capture/breakpoints/hit_budget.h"
#include "capture/perf/event_set.h"

namespace hotline {

// How a hit becomes a snapshot. With neither member, it sends kBreakpointSignal, at which the tracer stops
// the thread.
struct HitRoute {
  bool stops() const { return bpf == nullptr && rings == nullptr; }

  const BpfSampler* bpf = nullptr;
  const EventSet* rings = nullptr;
};

// The perf events that are one process's breakpoints. New threads inherit them, but where hits stop threads,
// since an event signals only one thread.
class BreakpointEvents {
 public:
  // They are off at first. Throws the cause and the remedy.
  BreakpointEvents(uint32_t pid, const std::vector<Breakpoint>& breakpoints, HitRoute route);

  void turn(size_t index, bool on);
  HitCounts read(size_t index) const;
  void on_new_thread(Nanoseconds time, uint32_t tid, uint32_t creator);
  void on_exit(uint32_t tid);

 private:
  struct Point {
    Address address = 0;
    bool is_on = false;
    std::multimap<uint32_t, UniqueFd> events;  // By thread.
    HitCounts of_closed;
  };

  void cover(uint32_t tid, bool may_have_inherited);
  void open(Point& point, uint32_t tid, const PerfRing* ring) const;

  HitRoute route_;
  std::vector<Point> points_;
  std::set<uint32_t> covered_;
  // When each of those got its events, until it next creates a thread, which it may have begun to before.
  std::map<uint32_t, Nanoseconds> creators_;
};

}  // namespace hotline
