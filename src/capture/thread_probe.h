#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/clock.h"
#include "base/unique_fd.h"
#include "process/procfs.h"

namespace hotline {

// What the scheduler has counted for a thread. For one that is on a CPU, it does so every few milliseconds.
struct SchedulerCounts {
  Nanoseconds run_time = 0;
  Nanoseconds run_delay = 0;  // Spent waiting for a CPU.
  uint64_t turns = 0;         // On a CPU.
};

// Reads one thread's files in /proc again and again. Each function gives nothing once the thread is gone.
class ThreadProbe {
 public:
  ThreadProbe(uint32_t pid, uint32_t tid) : pid_(pid), tid_(tid) {}

  std::optional<SchedulerCounts> counts();
  std::optional<ThreadStat> stat();
  // When it last ran or began to, on a clock that is its CPU's own. Nothing if the kernel does not tell.
  std::optional<Nanoseconds> last_ran();
  // The processes that it has started, and that have not been waited for.
  std::vector<uint32_t> children() const;

 private:
  std::string path_of(const char* name) const;
  std::string_view reread(UniqueFd& file, const char* name, std::span<char> buffer) const;

  uint32_t pid_;
  uint32_t tid_;
  UniqueFd schedstat_;
  UniqueFd stat_;
  UniqueFd sched_;
};

}  // namespace hotline
