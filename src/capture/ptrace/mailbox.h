#pragma once

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <set>

#include "capture/events.h"
#include "capture/live_copier.h"
#include "capture/subject.h"

namespace hotline {

// What a breakpoint sends to a thread that the tracer is to stop. Untraced, the thread ignores it.
inline constexpr int kBreakpointSignal = SIGURG;

struct TracerOptions {
  Nanoseconds period = 0;
  bool may_back_off = false;     // Take fewer and heavier samples, if these would slow the target.
  bool has_perf_events = false;  // Then they tell of forks, mappings and CPU time.
  bool whole_subject = false;    // Otherwise only the processes that are asked for, until they exec.
  Subject subject;
};

// Which program a process runs: an exec changes it.
struct ProgramIdentity {
  static ProgramIdentity of(const ThreadStat& stat) { return {stat.code_end, stat.main_stack_top}; }
  // Not so while the process ends or loads a program, nor if it is private.
  bool is_known() const { return code_end > 1 && main_stack_top != 0; }
  bool operator==(const ProgramIdentity&) const = default;

  Address code_end = 0;
  Address main_stack_top = 0;
};

// The CPU time of all that the tracer samples, as of its last look.
struct Census {
  Nanoseconds time = 0;
  Nanoseconds cpu_time = 0;
};

// What the tracer's thread and the sampling thread pass each other.
struct TracerMailbox {
  struct Sample {
    std::vector<uint8_t> wire;
    int64_t weight = 1;
    ProgramIdentity program;
    std::vector<MapsEntry> maps;  // Of a young process, which may be gone before anyone else can look.
  };
  // From now on the tracer samples this process, or no longer does.
  struct Claim {
    uint32_t pid = 0;
    bool held = false;
  };
  struct Item {
    Nanoseconds time = 0;
    std::variant<Sample, Event, Claim> content;
  };

  void post(decltype(Item::content) content) {
    const std::lock_guard lock(mutex);
    items.push_back({clock_now(), std::move(content)});
  }

  std::mutex mutex;  // For all that follows.

  RecipeBook recipes;
  std::vector<uint32_t> wanted;  // Processes to sample.
  std::set<uint32_t> breaking;   // Those whose breakpoints send that signal.
  std::set<uint32_t> keeping;    // What that was when the tracer last seized their threads.
  std::condition_variable has_kept;
  bool stop = false;

  std::vector<Item> items;
  size_t sample_bytes = 0;
  Census census;
};

}  // namespace hotline
