#pragma once

#include <optional>
#include <string>
#include <vector>

#include "process/machine.h"

// What /proc says about a live process. Each function gives nothing once the process is gone.

namespace hotline {

struct MapsEntry {
  Address start = 0;
  Address end = 0;
  FileOffset file_offset{};
  uint64_t inode = 0;
  bool readable = false;
  bool writable = false;
  bool executable = false;
  std::string path;
  bool operator==(const MapsEntry&) const = default;
};

// The kernel marks the path of a file that was deleted.
std::string_view without_deleted(std::string_view path);

// Whether we may look at the mappings and files of a process that has the living thread `tid`.
bool may_inspect(uint32_t tid);
// With paths as the process itself would spell them. Works after the main thread has exited, too.
std::vector<MapsEntry> read_maps(uint32_t pid, Machine& machine = Machine::live());
std::vector<uint32_t> list_threads(uint32_t pid, Machine& machine = Machine::live());
std::vector<uint32_t> list_all_processes();
// Sorted, and without a main thread that has exited before the others.
std::vector<uint32_t> list_living_threads(uint32_t pid, Machine& machine = Machine::live());
// `pids` and all their living descendants, each once, parents first.
std::vector<uint32_t> list_family(std::vector<uint32_t> pids);
// Those of a cgroup and of the cgroups below it.
std::vector<uint32_t> list_cgroup_processes(const std::string& directory);
std::string read_thread_name(uint32_t pid, uint32_t tid, Machine& machine = Machine::live());
// The program's file, as the process would spell it.
std::string read_executable(uint32_t pid, Machine& machine = Machine::live());
// These may hold secrets: only the script or main class belongs in a recording.
std::vector<std::string> read_arguments(uint32_t pid, Machine& machine = Machine::live());

// The fields of /proc/PID/stat that we use.
struct ThreadStat {
  static std::optional<ThreadStat> parse(std::string_view text);
  static std::optional<ThreadStat> read(uint32_t tid, Machine& machine = Machine::live());

  std::string name;
  char state = 0;
  uint32_t parent = 0;
  bool has_not_execed = false;  // Since its fork.
  uint64_t children_ticks = 0;  // The CPU time of the children that its process has waited for.
  uint32_t thread_count = 0;
  uint64_t start_ticks = 0;  // Since boot.
  Address code_end = 0;
  Address main_stack_top = 0;
  uint32_t ignored_signals = 0;  // Bit 0 is signal 1.
  uint32_t caught_signals = 0;
  int exit_signal = 0;  // Negative for any thread but its process's first.
  int cpu = 0;          // Where it runs, or last ran.
};

// /proc/PID/status; a thread's id works as well.
class ProcessStatus {
 public:
  static std::optional<ProcessStatus> read(uint32_t pid, Machine& machine = Machine::live());

  std::string field(std::string_view name) const;
  // The numbers of a field such as "Uid", "TracerPid" or "NSpid".
  std::vector<uint64_t> numbers(std::string_view name) const;
  uint64_t number(std::string_view name) const;  // The first, or 0.
  uint64_t mask(std::string_view name) const;    // For "SigBlk", "CapEff" and their like.
  // The id that the process or thread knows itself by, in its own pid namespace.
  uint32_t own_id() const;

 private:
  std::string text_;
};

}  // namespace hotline
