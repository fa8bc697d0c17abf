#include "record/start_watcher.h"

#include "process/procfs.h"
#include "runtimes/runtimes.h"

namespace hotline {

StartWatcher::StartWatcher(uint32_t command)
    : command_(command), pipeline_(all_runtimes(), {.live = true, .own_children = true}) {}

Nanoseconds StartWatcher::look() {
  constexpr Nanoseconds kLongestStart = 2 * kSecond;
  constexpr Nanoseconds kLeastRest = 5 * kMillisecond;
  constexpr int kRestPerWork = 30;
  const Nanoseconds work_before = clock_now(CLOCK_THREAD_CPUTIME_ID);
  pipeline_.next_round();
  std::map<uint32_t, Nanoseconds> threaded;
  // A JVM starts on a thread of its own, so only then is a process worth a look.
  for (const uint32_t pid : list_family({command_})) {
    const auto known = threaded_since_.find(pid);
    if (known == threaded_since_.end() && list_threads(pid).size() < 2) continue;
    threaded[pid] = known == threaded_since_.end() ? clock_now() : known->second;
    if (clock_now() < threaded[pid] + kLongestStart) pipeline_.processes().refresh(pid);
  }
  // Of a process that has ended, this forgets the threads, and take_batch() the rest.
  for (const auto& [pid, since] : std::exchange(threaded_since_, threaded)) {
    if (!threaded.contains(pid)) pipeline_.processes().refresh(pid);
  }
  pipeline_.poll_all();
  pipeline_.take_batch();
  const Nanoseconds work = clock_now(CLOCK_THREAD_CPUTIME_ID) - work_before;
  return clock_now() + std::max(kLeastRest, pipeline_.in_a_hurry() ? 0 : kRestPerWork * work);
}

}  // namespace hotline
