#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/node_hash_map.h>

#include <functional>

#include "capture/thread_probe.h"
#include "pipeline/pipeline.h"
#include "record/lock_log.h"

namespace hotline {

// Shares out waits for locks among those who held them. A lock changes hands during one wait, so it is read
// at every tick for as long as somebody sleeps on it. A process without such a sleeper costs nothing here.
class LockWaits {
 public:
  using Stack = Pipeline::WalkedStack;

  // With `polls`, wake-ups are known only to within a tick.
  LockWaits(Pipeline& pipeline, Nanoseconds period, bool polls);

  // A sleeper's stack was read, and has a lock.
  void watch(uint32_t pid, uint32_t tid, const Stack& stack, Nanoseconds fell_asleep);
  // One reading of that lock, for a sleep that may be over before its stack is walked.
  void glance(uint32_t pid, const Stack& stack);
  // A thread's sleep ended between these two times. `stack` is null if it was not read.
  void on_wake_up(uint32_t tid, const Stack* stack, Nanoseconds earliest, Nanoseconds latest);
  // Its state is no longer known.
  void forget_thread(uint32_t tid);
  void on_sample(const Snapshot& snapshot, const Stack& stack);
  void on_absence(uint32_t pid, uint32_t tid, ThreadHistory::Absence absence, const Stack* stack);

  // Once a tick. A holder that `has_slept` since a time still holds what it did then.
  void poll(Nanoseconds tick_start, const std::function<bool(uint32_t tid, Nanoseconds since)>& has_slept);
  // The holders that were found since the last call.
  std::vector<uint32_t> take_new_holders() { return std::exchange(new_holders_, {}); }

  // Takes the place of Pipeline::add_sample() for a stack that has a lock. The wait lasted until `until`.
  void add_wait(const Snapshot& wait, const Stack& stack, Nanoseconds until);
  // Adds those waits to the pipeline. All that threads did before `known_until` must have been told.
  void settle(Nanoseconds known_until);
  // Must follow Pipeline::restart(), whose ids it holds.
  void clear();

 private:
  using Place = LockLog::Place;
  using Key = std::tuple<uint32_t, Address, StringId>;
  using SleeperKey = std::pair<Nanoseconds, uint32_t>;  // When it fell asleep, and its id.

  struct Lock {
    LockLog log;
    uint32_t pid = 0;
    absl::btree_map<SleeperKey, std::shared_ptr<const AwaitedLock>> sleepers;
    Nanoseconds read_at = 0;
  };
  // The lock that a thread last waited for or held.
  struct Contender {
    Key lock;
    std::optional<SleeperKey> asleep;
    std::optional<ThreadProbe> probe;
  };
  struct Wait {
    Key lock;
    Place place;
    Nanoseconds middle = 0;
    Nanoseconds found_at = 0;
    Nanoseconds until = 0;
  };

  static Key key_of(uint32_t pid, const Stack& stack) { return {pid, stack.lock->address, stack.label}; }
  Place place_of(const Snapshot& snapshot, const Stack& stack);
  Lock& lock_of(uint32_t pid, const Stack& stack);
  void stop_waiting(Contender& contender);
  void read(const Key& key, Lock& lock);
  void add_reading(const Key& key, Lock& lock, std::optional<LockHolder> holder, Nanoseconds contended_since);
  char state_of(uint32_t pid, uint32_t tid);
  bool has_woken_waiter(const Lock& lock);
  void share_out(const Wait& wait, int64_t weight_of_a_part);
  void add_part(const Wait& wait, int64_t weight, Nanoseconds time, const LockLog::Reading* reading);
  const Site& site_for(const LockLog::Reading* unplaced);

  Pipeline& pipeline_;
  Nanoseconds period_;
  bool polls_;
  absl::node_hash_map<Key, Lock> locks_;
  absl::flat_hash_map<Key, Lock*> awaited_;  // Those that have a sleeper.
  absl::flat_hash_set<uint32_t> processes_;  // That have any of `locks_`.
  absl::flat_hash_map<uint32_t, Contender> contenders_;
  LockLog::Histories histories_;
  std::vector<uint32_t> new_holders_;
  size_t probes_left_ = 0;  // In this tick.
  std::vector<Wait> waits_;
  std::map<std::string_view, Site> unknown_holders_;  // By reason.
  const Site no_holder_{named_frame("[no holder: the lock was changing hands]", FrameKind::activity)};
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace hotline
