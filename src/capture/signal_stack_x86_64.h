// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

// A signal handler may run on a stack of its own. Its callers are then on the stack that it interrupted, and
// these steps add that to a finished snapshot. Like recipe_follow.h, they serve BPF and LiveCopier alike.

#include "capture/recipe_follow.h"

// The kernel puts the vector registers at a multiple of 64, and a ucontext that points to them just below
// (get_sigframe in arch/x86/kernel/signal.c).
enum {
  SIGNAL_ALIGNMENT = 64,
  SIGNAL_CONTEXT_BELOW = 448,
  SIGNAL_STACK_START_AT = 16,
  SIGNAL_STACK_SIZE_AT = 32,
  SIGNAL_SP_AT = 160,
  SIGNAL_VECTORS_AT = 224,
  SIGNAL_MAX_PLACES = FOLLOW_LONGEST_READ / SIGNAL_ALIGNMENT,
};

// Looks at one place in the copy of the stack. Call it with places from 0 until it gives 1; `interrupted_sp`
// is set if a signal has left another stack.
FOLLOW_INLINE int signal_seek(const struct follow_state* s, __u64 place, __u64* interrupted_sp) {
  __u64 label_at = s->header.kernel_frames * sizeof(__u64);
  FOLLOW_PIN(label_at);
  if (place >= SIGNAL_MAX_PLACES || label_at >= s->used) return 1;
  const struct wire_piece* stack = (const struct wire_piece*)(s->body + label_at);
  const __u64 offset = -stack->start % SIGNAL_ALIGNMENT + place * SIGNAL_ALIGNMENT;
  if (offset + SIGNAL_VECTORS_AT + 8 > stack->size) return 1;
  __u64 at = label_at + sizeof *stack + offset;
  FOLLOW_PIN(at);
  if (at > FOLLOW_ROOM) return 1;
  const __u8* context = s->body + at;
  if (follow_word(context + SIGNAL_VECTORS_AT) != stack->start + offset + SIGNAL_CONTEXT_BELOW) return 0;
  const __u64 start = follow_word(context + SIGNAL_STACK_START_AT);
  const __u64 size = follow_word(context + SIGNAL_STACK_SIZE_AT);
  const __u64 sp = follow_word(context + SIGNAL_SP_AT);
  if (stack->start - start >= size || sp - start < size) return 0;
  *interrupted_sp = sp;
  return 1;
}

// Follow it with signal_copy_some() until that gives 1.
FOLLOW_INLINE void signal_begin_copy(struct follow_state* s, void* context, __u64 interrupted_sp,
                                     __u64 main_stack_top, __u64 fs_base, __u64 foreign_stack_bytes) {
  const __u64 handlers_sp = s->header.registers[WIRE_SP];
  const __u64 used = s->used;
  s->header.registers[WIRE_SP] = interrupted_sp;
  s->header.flags &= ~WIRE_STACK_CUT;
  follow_begin(s, context, main_stack_top, fs_base, foreign_stack_bytes);
  s->header.registers[WIRE_SP] = handlers_sp;
  s->used = used;
}

FOLLOW_INLINE int signal_copy_some(struct follow_state* s, void* context) {
  if (s->from >= s->end) return 1;
  follow_copy_some(s, context);
  return 0;
}
