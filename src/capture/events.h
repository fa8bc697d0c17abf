#pragma once

#include <string>
#include <variant>

#include "capture/snapshot.h"
#include "process/procfs.h"

namespace hotline {

// Executable memory was mapped, over whatever was there.
struct MapEvent {
  uint32_t pid = 0;
  Address start = 0;
  Address end = 0;
  FileOffset file_offset{};
  std::string path;  // As the kernel names it; empty for anonymous memory.
  uint64_t inode = 0;
  std::string build_id;    // In hexadecimal. Either this or the inode identifies the file.
  bool uncertain = false;  // The range changed at a moment that is not known, so it has no name for now.
  uint32_t inode_generation = 0;  // Tells files apart that had one inode in turn. 0 if unknown.
};

inline MapEvent to_map_event(uint32_t pid, const MapsEntry& entry) {
  return {pid, entry.start, entry.end, entry.file_offset, entry.path, entry.inode};
}

// A new thread; also a new process if `pid` differs from `parent_pid`.
struct ForkEvent {
  uint32_t pid = 0;
  uint32_t tid = 0;
  uint32_t parent_pid = 0;
  uint32_t parent_tid = 0;
};

// A thread has this name, and with `exec` its process runs a new program.
struct NameEvent {
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::string name;
  bool exec = false;
};

struct ExitEvent {
  uint32_t pid = 0;
  uint32_t tid = 0;
};

// A thread left a CPU, or is on one again.
struct SwitchEvent {
  enum class To : uint8_t { running, preempted, asleep };
  uint32_t pid = 0;
  uint32_t tid = 0;
  To to{};
};

// CPU time of a thread that no sample stands for. It becomes the row "[not sampled: REASON]", so that all
// shares are of the time really used. Send it before the thread's ExitEvent. Any length will do: the
// pipeline adds up those shorter than a period.
struct UnsampledEvent {
  static constexpr const char* kInKernel = "in the kernel, which only root can sample";
  static constexpr const char* kTooShort = "shorter than the sampling period";
  static constexpr const char* kSkipped = "the kernel skipped these samples";

  uint32_t pid = 0;
  uint32_t tid = 0;
  Nanoseconds time = 0;  // Its length. It ended at about the time of the event.
  std::string reason;
};

struct LossEvent {
  uint64_t count = 0;
  std::string reason;
};

// Something that the recording and its reports must say.
struct NoteEvent {
  std::string text;
  uint32_t pid = 0;  // If it holds for as long as that process lives, and so for later rotated files too.
};

// Hits of a process's breakpoints that have no snapshots. They weigh as those would have.
struct MissedHitsEvent {
  uint32_t pid = 0;
  int64_t weight = 0;
  std::string reason;
};

// The block of an earlier snapshot was freed.
struct FreeEvent {
  uint32_t pid = 0;
  Address block = 0;
};

using Event = std::variant<MapEvent, ForkEvent, NameEvent, ExitEvent, SwitchEvent, UnsampledEvent, LossEvent,
                           NoteEvent, MissedHitsEvent, FreeEvent>;

// Takes what a back end, a perf.data file or a replay delivers, in order of time.
class EventSink {
 public:
  virtual ~EventSink() = default;
  virtual void on_event(Nanoseconds time, const Event& event) = 0;
  virtual void on_snapshot(const Snapshot& snapshot) = 0;
};

}  // namespace hotline
