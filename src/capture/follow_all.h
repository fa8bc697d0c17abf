#pragma once

#include <algorithm>

#include "capture/signal_stack_x86_64.h"

namespace hotline {

// A whole snapshot in one go, as only user space can take it. `state` has its header and thread values, and
// `program` may be null. Each stack gets at most `stack_room` bytes.
static inline void follow_all(follow_state& state, void* context, const recipe_program* program,
                              uint64_t main_stack_top, uint64_t fs_base, uint64_t usual_foreign_bytes,
                              uint64_t stack_room = FOLLOW_ROOM) {
  follow_begin(&state, context, main_stack_top, fs_base,
               program != nullptr ? program->foreign_stack_bytes : usual_foreign_bytes);
  state.limit = std::min(state.limit, state.used + stack_room);
  for (uint64_t turn = 0; follow_turn(&state, context, program, turn) == 0; ++turn) {
  }
  __u64 interrupted_sp = 0;
  for (uint64_t place = 0; signal_seek(&state, place, &interrupted_sp) == 0; ++place) {
  }
  if (interrupted_sp == 0) return;
  signal_begin_copy(&state, context, interrupted_sp, main_stack_top, fs_base, usual_foreign_bytes);
  state.limit = std::min(state.limit, state.used + stack_room);
  while (signal_copy_some(&state, context) == 0) {
  }
}

}  // namespace hotline
