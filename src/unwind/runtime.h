#pragma once

#include <map>

#include "capture/breakpoint.h"
#include "capture/recipe.h"
#include "process/byte_change.h"
#include "process/procfs.h"
#include "unwind/late_names.h"
#include "unwind/walk.h"

// A runtime has three lifetimes: Runtime recognises binaries, Image::facts() keeps what holds for one
// binary, and RuntimeProcess is the state of one process. All run on the sampling thread, so none may
// block. An Error thrown from any of them becomes a note, and that process goes on with native frames.
//
// A runtime reaches memory, time and /proc only through its host: what it asks elsewhere is not there when a
// frozen process is replayed.

namespace hotline {

class HeldMemory;

// What a thread at a breakpoint allocates.
struct Allocation {
  uint64_t bytes = 0;  // With 0, the snapshot is not walked.
  Address block = 0;   // If set, it is always walked, and goes into the held memory too.
};

// One value of a further measure that no snapshot stands behind, such as the size of an Erlang process's
// heap.
struct Figure {
  std::string_view measure;
  std::string_view unit;
  int64_t value = 0;
  const Site* site = nullptr;  // Its whole stack.
  std::string_view task;
};

// What the recorder does for a RuntimeProcess, which it outlives.
class RuntimeHost {
 public:
  virtual ~RuntimeHost() = default;

  virtual const Target& target() const = 0;
  // On the samples' clock.
  Nanoseconds now() const { return target().memory.now(); }
  // Unlike the target's mappings, these include data.
  std::vector<MapsEntry> read_maps() const { return hotline::read_maps(target().pid, *target().machine); }
  std::vector<std::string> read_arguments() const {
    return hotline::read_arguments(target().pid, *target().machine);
  }
  std::optional<ProcessStatus> read_status(uint32_t tid) const {
    return ProcessStatus::read(tid, *target().machine);
  }

  // Later snapshots follow `recipe`, if the back end can; under `auto` one that can takes over.
  // It replaces only this runtime's: each runtime of a process has its own recipe and thread values.
  virtual void set_recipe(const Recipe& recipe) = 0;
  virtual void set_thread_values(uint32_t tid, const Recipe::ThreadValues& values) = 0;
  // Names are still being learned, and die with the process: drain within milliseconds for a while.
  virtual void hurry() = 0;
  // Said once, on standard error and in the recording.
  virtual void note(std::string text) = 0;
  // A fuller name than the kernel's 15 bytes.
  virtual void name_thread(uint32_t tid, std::string name) = 0;
  // The script or main class.
  virtual void name_program(std::string name) = 0;
  // Whether it was made, which it never is unless the recorded command started this process.
  virtual bool change_own_child(const ByteChange& /*change*/) { return false; }

  // Whether --alloc was given.
  virtual bool measures_memory() const { return false; }
  // Their hits go to this runtime's on_breakpoint(). A process has one runtime's at most. False, with a note,
  // if they cannot be set.
  virtual bool set_breakpoints(const std::vector<Breakpoint>& /*breakpoints*/, bool /*needs_recipe*/) {
    return false;
  }
  virtual HeldMemory* held_memory() { return nullptr; }
  virtual void add_figure(const Figure& /*figure*/) {}
};

class RuntimeProcess {
 public:
  virtual ~RuntimeProcess() = default;

  // Called after attach(), and then before each batch of samples, at least 20 times a second unless it
  // can_wait(). The VM may be only half started: look again next time, and hurry() meanwhile.
  virtual void poll() {}
  // Whether its samples may lie unread for a quarter of a second. Larger batches are much cheaper.
  virtual bool can_wait() const { return false; }

  // More code was mapped since attach(). `mapping` lasts only for the call.
  virtual void on_mapping(const Mapping& /*mapping*/) {}
  // The kernel's name for a thread has changed, and has replaced any that name_thread() gave.
  virtual void on_rename(uint32_t /*tid*/) {}

  // For each sample: begin(), step() for each frame from the innermost, then finish().
  virtual void begin(Walk& /*walk*/) {}
  virtual Step step(Walk& /*walk*/) { return Step::not_mine; }
  virtual void finish(Walk& /*walk*/) {}

  // Before that snapshot is walked, if it is: many small allocations are thinned.
  virtual Allocation on_breakpoint(const Snapshot& /*snapshot*/) { return {}; }
  virtual void on_missed_hits() {}
  // After each round with hits. The weights of those above kWholeHit rest on a guess of what hits cost, so a
  // VM that counts its bytes gives the factor that makes them add up.
  virtual std::optional<double> take_correction() { return std::nullopt; }
  // The profile ends, or the process has: the last chance to add figures. It may go on into another profile.
  virtual void end_profile() {}

  // For `symbolize -p`, and for stacks that someone else has unwound. Empty unless the code is ours.
  virtual SiteFrames symbolize(Address /*address*/) { return {}; }
  // Who names the generated code that no runtime has claimed.
  virtual std::shared_ptr<LateNames> late_names() { return nullptr; }
  // For `map -p`.
  virtual std::vector<CodeRange> code_map() { return {}; }
};

class Runtime {
 public:
  virtual ~Runtime() = default;

  // Offered each executable mapping of a process until it takes one; a forked child's are offered
  // anew. `mapping` lasts only for the call. Must be cheap for a binary that is not ours.
  virtual std::unique_ptr<RuntimeProcess> attach(RuntimeHost& host, const Mapping& mapping) const = 0;

  // For `map -e`, at ELF addresses. Nothing unless the binary is ours.
  virtual std::optional<std::vector<CodeRange>> code_map(const ElfFile& /*elf*/) const {
    return std::nullopt;
  }
};

using Runtimes = std::vector<std::unique_ptr<Runtime>>;

}  // namespace hotline
