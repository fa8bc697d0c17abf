#pragma once

#include <map>

#include "jvm/rewrite/probes.h"
#include "jvm/rewrite/solve.h"

// Writes a method's instructions with the counters of its plan.
//
//   prologue                 finds the thread's counters
//   ...
//   code of the edge that falls into B;  goto B
//   code of a branch to B;               goto B     Detours lie just before their block, so they can use its
//   code of the handler B                           stack map frame and its handlers, and a forward branch
//   B: ...                                          stays one, as the verifier demands of unborn objects.
//   our handler of the whole method

namespace hotline::jvm {

// A stack map frame, to be made from one of the original's.
struct FrameSpot {
  static constexpr uint32_t kInitial = kNone - 1;              // Before the prologue.
  static constexpr uint32_t kInitialWithCounters = kNone - 2;  // At its end: the base and the array.
  static constexpr uint32_t kRethrow = kNone - 3;              // Of our own handler.

  uint32_t offset = 0;
  uint32_t block = 0;     // Or one of the above.
  uint32_t loop = kNone;  // Whose counters are in locals.
};

// From `offset` on, exceptions go where those of the original `instruction` went.
struct Stretch {
  uint32_t offset = 0;
  uint32_t instruction = kNone;  // kNone: nowhere.
  uint32_t loop = kNone;         // Whose counters the handler must save.
  uint32_t own_handler = kNone;  // The block whose detour this is: C1 refuses a handler that handles itself.
};

struct EmittedMethod {
  Assembler code;
  uint32_t added_locals = 0;
  std::vector<uint32_t> starts;  // Of each original instruction, then of the end.
  std::vector<uint32_t> new_at;  // Of the opcode itself.
  std::vector<FrameSpot> frames;
  std::vector<Stretch> stretches;
  // By the handler's block, or Plan::outside() for ours; then by loop, kNone or kFromOwnDetour.
  std::map<std::pair<uint32_t, uint32_t>, Label> handlers;
  std::vector<std::pair<uint32_t, FrameProgress>>
      places;  // From each offset on, before the instruction there runs.

  static constexpr uint32_t kFromOwnDetour = kNone - 1;

  FrameProgress place_at(uint32_t offset) const;
};

EmittedMethod emit(const Plan& plan, const EmitOptions& options, const Support& support,
                   AddedConstants& constants);

// The body of the method's new Code attribute.
Output code_attribute(const Plan& plan, const EmittedMethod& emitted, std::string_view descriptor,
                      const Support& support, AddedConstants& constants);

}  // namespace hotline::jvm
