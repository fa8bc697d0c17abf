#pragma once

#include <map>

#include "runtimes/beam/memory/collections.h"
#include "runtimes/beam/memory/rests.h"
#include "runtimes/beam/stack/known_names.h"

namespace hotline::beam {

// Sums up each process's bytes, a round of hits at a time, as the measure `alloc`.
//
// No stack is walked. Collections fall into step with a loop, and then come at the same few lines whatever
// the others allocate.
class Allocations {
 public:
  Allocations(RuntimeHost& host, const Memory& live, KnownNames& names, Collections collections)
      : host_(host), live_(live), names_(names), collections_(std::move(collections)) {}

  // What a hit needs of its scheduler.
  void copy_counts(Recipe& recipe, Recipe::Value scheduler) const;
  // False if it cannot.
  bool set_breakpoints();
  void add_scheduler(uint32_t tid, SchedulerKind kind, Address record);

  void on_hit(const HeapView& view, const Snapshot& hit);
  void end_round();
  void end_profile();

 private:
  // One process on one scheduler, in one round.
  struct Sums {
    KnownNames::Task task;
    double collected = 0;  // By NewBytes::Seen.
    double elsewhere = 0;
    double always = 0;
    double weight = 1;  // The back end's.
  };
  using Round = std::map<Term, Sums>;
  struct Scheduler {
    bool is_dirty = false;
    Address counts = 0;  // 0 if it has none that we know of.
    CollectionCounts latest;
    Rests rests{latest};
    Round round;
    Round earlier_window;
  };

  void end_round(Scheduler& scheduler);
  void add_again(const Round& window, double times);
  void add(double bytes, const KnownNames::Task& task);
  void add(double bytes, const KnownNames::Task& task, const Site& site);

  RuntimeHost& host_;
  const Memory& live_;
  KnownNames& names_;
  Collections collections_;
  std::map<uint32_t, Scheduler> schedulers_;  // By thread id.
  Nanoseconds time_ = 0;                      // Of the latest hit.
  double seen_bytes_ = 0;
  double all_bytes_ = 0;
};

}  // namespace hotline::beam
