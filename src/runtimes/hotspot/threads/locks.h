#pragma once

#include "runtimes/hotspot/threads/threads.h"
#include "unwind/lock_finder.h"

namespace hotline::hotspot {

// Monitors, which `synchronized` takes, and the locks of java.util.concurrent. All is read afresh from the
// live process, since it changes from one millisecond to the next.
class Locks {
 public:
  Locks(const Vm& vm, const Settings& settings, Threads& threads, const RuntimeHost& host);

  std::optional<AwaitedLock> find(Walk& walk);
  std::optional<LockHolder> holder_of(const AwaitedLock& lock);
  // Classes may have been unloaded.
  void forget_classes() { blockers_.clear(); }

 private:
  // What a thread may be parked on.
  struct Blocker {
    enum class Kind : uint8_t { no_lock, maybe_lock, lock, read_write_lock, ownerless_lock };
    Kind kind{};
    std::string name;
  };

  std::optional<AwaitedLock> look_at(uint32_t tid);
  int64_t get(Address structure, Field field) const;
  Address object_of_monitor(Address monitor) const;
  std::string monitor_name(Address monitor);
  LockHolder monitor_holder(Address monitor);
  template <typename Test>
  Address find_thread(Test holds_it);
  bool has_on_lock_stack(Address java_thread, Address object) const;

  std::optional<AwaitedLock> find_parked(Address java_thread);
  Address place_of_blocker(Address java_thread);
  const Blocker& describe(Address blocker);
  std::optional<LockHolder> parked_holder(const AwaitedLock& lock);
  bool may_have_moved(Address place) const;
  bool first_in_queue_still_sleeps(Address lock);
  LockHolder held_by(Address java_thread) const;

  const Vm& vm_;
  const Settings& settings_;
  Threads& threads_;
  const RuntimeHost& host_;
  JavaObjects objects_;
  absl::flat_hash_map<Address, Blocker> blockers_;            // By class.
  absl::flat_hash_map<size_t, int64_t> sleeps_without_lock_;  // By a hash of the stack.
  std::vector<Address> recent_holders_;                       // Their JavaThreads, the latest first.
  Nanoseconds next_search_ = 0;
};

}  // namespace hotline::hotspot
