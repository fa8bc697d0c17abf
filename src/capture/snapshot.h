#pragma once

#include <span>

#include "base/bytes.h"
#include "base/clock.h"
#include "capture/registers.h"

namespace hotline {

enum class WaitKind : uint8_t;

// Why a snapshot was taken, and so what its weight is in.
enum class Trigger : uint8_t {
  event,       // The timer, or the event of -e. Periods.
  breakpoint,  // One that a runtime has set. Hits, times kWholeHit.
  malloc,      // The preloaded sampler. Bytes.
};
inline constexpr int64_t kWholeHit = 256;

struct MemoryPiece {
  Address start = 0;
  Bytes bytes;
};

// One thread at one instant: all that a back end takes, and all that the walker starts from.
// It borrows its bytes, which last only for the call that delivers it.
struct Snapshot {
  Nanoseconds time = 0;
  uint32_t pid = 0;
  uint32_t tid = 0;
  int64_t weight = 1;
  Trigger trigger{};
  Address block = 0;     // What malloc has returned.
  bool waiting = false;  // Off the CPU.
  WaitKind wait{};
  // The user-mode registers: none for a kernel thread, and perhaps only pc and sp for a waiting one.
  Registers registers;
  // What thread-local variables are found from. 0 from `perf`, and for an ordinary user's waiting thread.
  Address thread_pointer = 0;
  bool is_32_bit = false;
  std::span<const Address> kernel_frames;  // Innermost first.
  std::span<const Address> user_frames;    // Likewise, where someone else has already unwound.
  // The stack from about sp upward, in several pieces if it has untouched pages; then the recipe's.
  std::span<const MemoryPiece> memory;
  bool stack_cut = false;        // The stack goes on past its copy.
  bool callers_missing = false;  // `user_frames` stop short of the root.
  bool followed_recipe = false;  // The process had a recipe, and this snapshot has its pieces.
  bool recipe_cut = false;       // The recipe ran out of room or steps.
};

}  // namespace hotline
