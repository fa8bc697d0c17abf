#pragma once

#include <absl/container/flat_hash_map.h>

#include "unwind/walk.h"

namespace hotline::kit {

// What has called some native frames, which decides how many of them are worth seeing.
enum class Beneath {
  builtin,      // All but the VM's own.
  instruction,  // Nor the C library's: the memcpy of a concatenation is part of that instruction.
  nothing,      // None: they lead to the program's first frame, and are the same in every stack.
};

// Leaves the rest of `frames` to --vm-frames. `vm` is the VM's binary.
void hide_vm_frames(std::span<WalkedFrame> frames, const Image* vm, Beneath beneath);

// Makes one stack of a walk's native frames and an interpreter's own. Those come in runs, and each run has an
// anchor: the native frame that executes it. From the root:
//
//   native   main … interpret                  sort_c … interpret
//   runs                      main.script sort                    compare helper
//
// In RuntimeProcess::finish(), call begin(). For each run from the innermost, call start_run() and push its
// frames on the walk. Then call end().
class Interleaver {
 public:
  explicit Interleaver(const Image& vm) : vm_(vm) {}

  // A function of the VM that deserves a frame such as "[garbage collection]" in its hidden one's place.
  void add_activity(Address start, uint64_t size, SiteFrame frame);

  // Takes the walk's frames. Anchors are indexes into them; one past the last is beyond where unwinding
  // ended. A frame that the runtime marks as a vm_frame counts as the VM's own.
  void begin(Walk& walk);
  std::span<WalkedFrame> native() { return native_; }
  Address code_address(size_t index) const { return native_[index].pc - (index == 0 ? 0 : 1); }
  bool is_vm(size_t index) const;

  // For a VM that keeps something of each run on the C stack: the frame that holds `stack_address`, of those
  // from `first` on that are not yet put back.
  size_t anchor_at(Address stack_address, size_t first = 0) const;

  // For a VM that calls its interpreter once for each run. `interpreters` are those frames, and last until
  // end(). `runs` is their number by the VM's own count, or nothing if some are on another stack, such as a
  // fiber's.
  void pair_runs(std::span<const size_t> interpreters, std::optional<size_t> runs);
  size_t next_anchor();

  // Puts back the native frames inside `anchor`. `beneath` tells what the run's innermost frame is.
  void start_run(size_t anchor, Beneath beneath);
  // Puts back the rest. The native stack's truncation becomes a frame, since the interpreter's goes on past
  // it.
  void end();
  // In place of all runs and end(), for a sample that lacks the interpreter's frames.
  void end_without_runs(std::span<const size_t> interpreters, const Site& instead);

 private:
  struct Activity {
    Address start;
    uint64_t size;
    Site site;
  };

  void put_back(size_t end, Beneath beneath);
  void put_truncation();

  const Image& vm_;
  std::vector<Activity> activities_;
  absl::flat_hash_map<std::string, Site> truncations_;

  // Of the sample at hand.
  Walk* walk_ = nullptr;
  std::vector<WalkedFrame> native_;
  size_t put_back_ = 0;
  std::span<const size_t> interpreters_;
  ptrdiff_t next_run_ = 0;  // Its index in interpreters_, which may lie outside them.
  bool is_whole_ = false;   // Every run's interpreter is among the native frames.
};

}  // namespace hotline::kit
