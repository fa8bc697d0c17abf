#pragma once

#include <optional>
#include <string>

#include "base/address.h"
#include "base/clock.h"

namespace hotline {

class Walk;

// A lock that a sleeping thread waits for.
struct AwaitedLock {
  std::string name;
  Address address = 0;  // With the name, it tells one lock of a process from another.
  // For its finder alone.
  uint8_t kind = 0;
  Address waiter = 0;
  // The pipeline fills these in.
  std::optional<size_t> runtime;  // Its finder's place in the list; none for the C library.
  Nanoseconds found_at = 0;
};

struct LockHolder {
  static LockHolder unknown(std::string_view why) { return {.why_unknown = why}; }
  static LockHolder nobody() { return {}; }

  uint32_t tid = 0;
  bool is_own_id = false;        // The id is one of the process's own pid namespace.
  std::string_view why_unknown;  // A literal. Empty, with no id, if the lock is free.
  bool operator==(const LockHolder&) const = default;
};

inline constexpr std::string_view kHeldByReaders = "a lock does not record its readers";
inline constexpr std::string_view kHolderIsGone = "it has ended, or is in another process";

// A RuntimeProcess that has locks of its own is one of these too.
class LockFinder {
 public:
  virtual ~LockFinder() = default;

  // After finish(), for a thread that sleeps on a futex. Nothing unless it is proven to wait for a lock.
  virtual std::optional<AwaitedLock> find_lock(Walk& walk) = 0;
  // As of now. It is asked every few milliseconds while the lock has a waiter, so it must be cheap. Nothing
  // if the lock is no longer to be found that way.
  virtual std::optional<LockHolder> holder_of(const AwaitedLock& lock) = 0;
};

}  // namespace hotline
