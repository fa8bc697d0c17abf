#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <random>
#include <span>

#include "record/thread_history.h"
#include "unwind/lock_finder.h"

namespace hotline {

// From a wake-up until the thread runs, if a CPU is free.
inline constexpr Nanoseconds kWakeUpTime = 50 * kMicrosecond;

// Who held one lock, from readings of it, and where they were, from their own samples.
//
// A holder that sleeps has the stack of that sleep. For one that runs, the sample nearest to the reading
// would not do: around a brief hold it mostly lies outside the lock. But a lock with waiters is not let go
// without waking one, so the hold lasted from the wake-up before the reading to the one after, and only a
// sample in there counts. Holds that no sample fell in take the stacks of this lock's other holds of that
// length.
class LockLog {
 public:
  using Place = ThreadHistory::Place;
  using Histories = absl::flat_hash_map<uint32_t, ThreadHistory>;

  struct Reading {
    Nanoseconds time = 0;
    Nanoseconds until = 0;            // It still held then.
    Nanoseconds contended_since = 0;  // When the waiter of longest standing fell asleep.
    LockHolder holder;
    ThreadId owner{};
    bool holder_slept = false;  // Though its history may not say so.
    bool is_unwatched = false;  // A wake-up is under way, so a release would cause no other.
    std::optional<Place> place;
    bool is_placed = false;  // That was looked for.
  };

  // `least_reach` is how near to a reading a sample counts in any case.
  explicit LockLog(Nanoseconds least_reach) : least_reach_(static_cast<int64_t>(least_reach)) {}

  void add(Reading reading) { readings_.push_back(std::move(reading)); }
  Reading* latest() { return readings_.empty() ? nullptr : &readings_.back(); }
  // A waiter was woken at some time between these two.
  void add_wake_up(Nanoseconds earliest, Nanoseconds latest) { wake_ups_.push_back({earliest, latest}); }

  // Places the holders of the readings up to `known_until`.
  void place_holders(const Histories& histories, Nanoseconds known_until, std::minstd_rand& random);
  // The readings that were taken during a sleep.
  std::span<const Reading> during(Nanoseconds from, Nanoseconds until) const;
  // Keeps what later waits may need.
  void forget_before(Nanoseconds time);

 private:
  struct WakeUp {
    Nanoseconds earliest = 0;
    Nanoseconds latest = 0;
  };
  struct Example {
    Place place;
    int loans = 0;
  };
  // Of holds in which a sample is about as likely to fall: whether the holder slept, and an octave of length.
  using Likeness = std::pair<bool, int>;
  using Unplaced = std::vector<std::pair<Reading*, Likeness>>;

  std::pair<Nanoseconds, Nanoseconds> between_wake_ups(const Reading& reading) const;
  void place_hold(size_t first, size_t end, const ThreadHistory& history, Nanoseconds known_until,
                  Unplaced& unplaced);
  void place_in_streak(Reading& reading, const Histories& histories) const;
  void borrow_place(Reading& reading, Likeness likeness, std::minstd_rand& random);

  int64_t least_reach_;
  std::vector<Reading> readings_;
  std::vector<WakeUp> wake_ups_;
  std::map<Likeness, std::deque<Example>> examples_;
};

}  // namespace hotline
