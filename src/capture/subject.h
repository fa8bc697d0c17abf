#pragma once

#include <string>
#include <vector>

namespace hotline {

// What is recorded, with all threads and children. One of the three is set.
struct Subject {
  // Those of `pids` and their descendants, or of the cgroup, that run now and that we may observe.
  std::vector<uint32_t> list_processes() const;

  uint32_t held_child = 0;     // Forked by us, and waiting for leave to exec.
  std::vector<uint32_t> pids;  // Running already.
  std::string cgroup;
  uint32_t own_child = 0;  // Ours to wait for, whether it is held or among `pids`.
};

// The process that has the thread `id`. Throws if there is none, or if we may not observe it.
uint32_t observable_process(uint32_t id);

// Whether running that program would raise our privileges, which ends or forbids our observing it.
bool gains_privileges(const std::string& program);

// That takes the right to trace the process, which perf events and /proc/PID/maps do not.
bool may_read_memory(uint32_t pid);
// Throws the cause and the remedy if a recording of `pid` needs its memory, because it runs the VM of that
// name or for waiting threads' stacks, and we may not read it.
void check_memory_access(uint32_t pid, std::string_view vm, bool wall);

// Throws why we may not observe `pid`, with the remedy.
[[noreturn]] void fail_not_permitted(uint32_t pid);

}  // namespace hotline
