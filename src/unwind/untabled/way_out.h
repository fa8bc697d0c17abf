#pragma once

#include <algorithm>

#include "unwind/code/instruction.h"

namespace hotline {

// How to leave a frame that has no unwind rule.
struct WayOut {
  enum class Kind : uint8_t {
    none,
    root,     // There is no caller.
    returns,  // After `effects`, a return instruction would lead to the caller.
    resumes,  // After `effects`, the registers are those that a signal interrupted.
  };

  Kind kind = Kind::none;
  std::vector<Effect> effects;
};

// The first of `effects` that cuts the stack back to the frame pointer, which is proof of one.
inline auto find_cut(const std::vector<Effect>& effects) {
  return std::ranges::find_if(effects, [](const Effect& each) {
    return each.kind == Effect::Kind::leave || each.copies(kFramePointer, kStackPointer);
  });
}

// After `before`, by the chain of frame pointers. Nothing then says where other registers were saved.
inline WayOut by_frame_pointer(std::span<const Effect> before = {}) {
  WayOut way{WayOut::Kind::returns, {before.begin(), before.end()}};
  way.effects.push_back({.kind = Effect::Kind::leave});
  way.effects.push_back(
      {.kind = Effect::Kind::forget, .number = set_of(kCalleeSaved) & ~set_of(kFramePointer)});
  return way;
}

}  // namespace hotline
