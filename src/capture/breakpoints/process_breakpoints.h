#pragma once

#include "capture/breakpoints/breakpoint_events.h"
#include "capture/events.h"

namespace hotline {

// One process's breakpoints at work: rests those that may, budget by budget, weighs their hits, and tells of
// hits that got no snapshot. A window lasts from one drain to the next, so its weight is known when its hits
// come.
class ProcessBreakpoints {
 public:
  // `trap` is what try_breakpoint() gave. Throws the cause and the remedy.
  ProcessBreakpoints(uint32_t pid, const std::vector<Breakpoint>& breakpoints, HitRoute route,
                     Nanoseconds trap);

  // Throws if a new thread cannot have them.
  void on_fork(Nanoseconds time, const ForkEvent& fork) {
    events_.on_new_thread(time, fork.tid, fork.parent_tid);
  }
  void on_exit(uint32_t tid) { events_.on_exit(tid); }
  // Takes over their earned hits. False unless they are at the addresses that it has.
  bool update(const std::vector<Breakpoint>& breakpoints);
  // Call it once for each hit. 0 if it is not to count.
  int64_t weigh(Nanoseconds time, Address address);
  void before_drain();
  void after_drain(Nanoseconds time, std::vector<MissedHitsEvent>& missed);
  // When the next drain is due.
  Nanoseconds deadline() const { return deadline_; }
  // Until then, rings must not wake us: that would end a window early, and BPF's is readable after any hit.
  bool wants_quiet() const { return wants_quiet_; }
  // Drain once more afterwards.
  void stop();

 private:
  struct Point {
    Breakpoint breakpoint;
    uint64_t explained_hits = 0;  // Delivered, or told of as missed.
    HitCounts counts;             // The kernel's, before this drain.
  };

  // The breakpoints that rest together.
  struct Group {
    HitBudget budget;
    std::vector<size_t> points;
    uint64_t unspent_hits = 0;
    Nanoseconds window_start = UINT64_MAX;
  };

  Nanoseconds cpu_time();
  // Counts them against their budget, and gives the weight of each.
  int64_t charge(const Point& point, uint64_t hits, Nanoseconds time);
  void turn(const Group& group, bool on);
  void count();
  void rest(Group& group);
  // Gives when it next needs that.
  Nanoseconds steer(Group& group, Nanoseconds now);

  uint32_t pid_;
  const char* why_missed_;
  clockid_t clock_;
  Nanoseconds cpu_time_ = 0;
  BreakpointEvents events_;
  std::vector<Point> points_;
  std::map<uint8_t, Group> groups_;
  Nanoseconds next_count_ = 0;
  Nanoseconds deadline_ = UINT64_MAX;
  bool goes_through_bpf_;
  bool has_new_hits_ = false;
  bool wants_quiet_ = false;
  bool stopped_ = false;
};

}  // namespace hotline
