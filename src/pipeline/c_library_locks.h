#pragma once

#include <absl/container/flat_hash_set.h>

#include "process/own_ids.h"
#include "unwind/lock_finder.h"
#include "unwind/runtime.h"

namespace hotline {

// The locks of glibc and musl. A futex is a lock only if the library's own code for locks sleeps on it.
class CLibraryLocks final : public LockFinder {
 public:
  explicit CLibraryLocks(const RuntimeHost& host) : host_(host) {}

  std::optional<AwaitedLock> find_lock(Walk& walk) override;
  std::optional<LockHolder> holder_of(const AwaitedLock& lock) override;

  // The id that we know a thread by, from the one that its process does. 0 if it is no living thread of it.
  uint32_t thread_known_as(uint32_t own_id);

 private:
  bool is_held_glibc_mutex(Address address);

  const RuntimeHost& host_;
  absl::flat_hash_set<Address> proven_mutexes_;
  std::optional<OwnIds> own_ids_;
};

}  // namespace hotline
