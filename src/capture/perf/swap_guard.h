#pragma once

#include <absl/container/flat_hash_map.h>

#include "capture/events.h"
#include "capture/perf/event_spec.h"

namespace hotline {

// At a switch between relatives the kernel swaps their events, which halves the switch's cost. But a child
// then ends with its creator's timer, and a thread that makes many short children loses its own samples. So
// such a thread gets one event that is not inherited, which keeps its children's events from being alike.
class SwapGuard {
 public:
  void on_event(const Event& event) {
    if (const auto* birth = std::get_if<ForkEvent>(&event))
      threads_[birth->tid] = {.creator = birth->parent_tid};
    if (const auto* exit = std::get_if<ExitEvent>(&event)) on_exit(exit->tid);
  }

 private:
  static constexpr int kManyChildren = 4;

  struct Thread {
    uint32_t creator = 0;
    int ended_children = 0;
    UniqueFd guard;
  };

  void on_exit(uint32_t tid) {
    const auto ended = threads_.extract(tid);
    if (!ended || ended.mapped().creator == 0) return;
    const auto creator = threads_.try_emplace(ended.mapped().creator).first;
    Thread& thread = creator->second;
    if (++thread.ended_children == kManyChildren)
      thread.guard = open_perf_event(PerfFeatures::idle_event(), static_cast<int>(creator->first), -1);
    // One that has ended before its child.
    if (thread.creator == 0 && thread.ended_children == 1 && !ThreadStat::read(creator->first))
      threads_.erase(creator);
  }

  absl::flat_hash_map<uint32_t, Thread> threads_;
};

}  // namespace hotline
