// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

// Copies a stopped thread's stack and follows its recipe. This is the one implementation: the BPF program
// and LiveCopier both include it, and each defines follow_read() and follow_same_mapping(). It is one flat
// state machine with all its state in memory, which is what the BPF verifier can check quickly.

#include "capture/recipe_program.h"
#include "capture/wire.h"

#ifdef __bpf__
#define FOLLOW_INLINE static inline __attribute__((always_inline))
// Keeps the compiler from checking one copy of a value and using another, which the verifier rejects.
#define FOLLOW_PIN(value) asm volatile("" : "+r"(value))
#else
#define FOLLOW_INLINE static inline
#define FOLLOW_PIN(value)
#endif

enum {
  FOLLOW_LONGEST_READ = 64 << 10,
  FOLLOW_MAX_STACK = (1 << 20) + (64 << 10),
  FOLLOW_FARTHEST_TOP = 1 << 30,
  FOLLOW_ROOM = FOLLOW_MAX_STACK + RECIPE_MAX_BYTES + (16 << 10),
  // A turn is a few steps and one read. In BPF it is also a call, whose return costs more than a step where
  // the kernel guards against speculation.
  FOLLOW_MAX_TURNS = 8192,
  FOLLOW_STEPS_A_TURN = 12,
  FOLLOW_MAX_SKIPPED = 16,
};

struct follow_state {
  __u64 slots[RECIPE_SLOTS];
  __u64 thread_values[RECIPE_THREAD_VALUES];
  __u64 next_step;
  __u64 used;   // Of `body`.
  __u64 limit;  // For `used`.
  // The copy under way. A read fails whole if it touches an untouched page; then we go page by page.
  __u64 from;
  __u64 end;
  __u64 careful_end;
  __u64 skip_holes;
  __u64 is_block;
  // The latest piece, and the latest piece of a block: `at` is where their bytes begin in `body`.
  struct follow_span {
    __u64 start;
    __u64 size;
    __u64 at;
  } piece, block;

  struct wire_header header;
  __u8 body[FOLLOW_ROOM + FOLLOW_LONGEST_READ];
};

// 0 on success.
static long follow_read(void* context, void* to, __u32 size, __u64 from);
static int follow_same_mapping(void* context, __u64 low, __u64 high);

FOLLOW_INLINE void follow_begin_copy(struct follow_state* s, __u64 from, __u64 size, __u64 skip_holes) {
  s->from = s->careful_end = from;
  s->end = from + size;
  s->skip_holes = skip_holes;
}

// A C library's thread pointer points to itself. Go, without one, keeps it in the heap among its stacks.
FOLLOW_INLINE int follow_is_descriptor(void* context, __u64 thread_pointer) {
  __u64 word = 0;
  return follow_read(context, &word, sizeof word, thread_pointer) == 0 && word == thread_pointer;
}

// glibc and musl put a thread's descriptor, which fs points to, above its stack. A stack that is neither
// that nor the main one, such as a fiber's, is copied up to its first hole.
FOLLOW_INLINE void follow_begin(struct follow_state* s, void* context, __u64 main_stack_top, __u64 fs_base,
                                __u64 foreign_stack_bytes) {
  const __u64 sp = s->header.registers[WIRE_SP];
  const __u64 given_top = s->thread_values[RECIPE_STACK_TOP_VALUE];
  __u64 live = fs_base - sp;
  if (given_top != 0) {
    live = given_top - sp <= FOLLOW_MAX_STACK ? given_top - sp : ~0ULL;
  } else if (live > FOLLOW_FARTHEST_TOP ||
             (foreign_stack_bytes == 0 && !follow_is_descriptor(context, s->header.thread_pointer)) ||
             (live > FOLLOW_LONGEST_READ && !follow_same_mapping(context, sp, fs_base))) {
    live = main_stack_top + 8 - sp;
  }
  const int is_own = live <= FOLLOW_FARTHEST_TOP;
  if (!is_own) live = foreign_stack_bytes;
  if (!is_own || live > FOLLOW_MAX_STACK) s->header.flags |= WIRE_STACK_CUT;
  follow_begin_copy(s, sp, live < FOLLOW_MAX_STACK ? live : (__u64)FOLLOW_MAX_STACK, is_own);
  s->used = s->header.kernel_frames * sizeof(__u64);
  s->limit = FOLLOW_ROOM;
  s->next_step = s->is_block = s->piece.size = s->block.size = 0;
}

FOLLOW_INLINE void follow_copy_some(struct follow_state* s, void* context) {
  const __u64 from = s->from;
  const __u64 rest_of_page = FOLLOW_PAGE - from % FOLLOW_PAGE;
  const __u64 most = from < s->careful_end ? rest_of_page : (__u64)FOLLOW_LONGEST_READ;
  __u64 size = s->end - from < most ? s->end - from : most;
  const int extends = s->piece.size != 0 && s->piece.start + s->piece.size == from;
  __u64 at = extends ? s->used : (s->used + 7) / 8 * 8 + sizeof(struct wire_piece);
  FOLLOW_PIN(at);
  FOLLOW_PIN(size);
  if (at > FOLLOW_ROOM || size > FOLLOW_LONGEST_READ || at + size > s->limit) {
    s->header.flags |= s->next_step == 0 ? WIRE_STACK_CUT : WIRE_RECIPE_CUT;
    s->end = from;
    return;
  }

  if (follow_read(context, s->body + at, size, from) != 0) {
    if (size > rest_of_page) {
      s->careful_end = from + size;
    } else if (s->skip_holes) {
      s->from = from + size;
    } else {
      if (s->next_step == 0) s->header.flags &= ~WIRE_STACK_CUT;
      s->end = from;
    }
    return;
  }
  if (!extends) {
    s->piece.start = from;
    s->piece.size = 0;
    s->piece.at = at;
  }
  s->piece.size += size;
  s->used = at + size;
  s->from = from + size;
  if (s->is_block) s->block = s->piece;

  __u64 label_at = s->piece.at - sizeof(struct wire_piece);
  FOLLOW_PIN(label_at);
  if (label_at > FOLLOW_ROOM) return;
  struct wire_piece* label = (struct wire_piece*)(s->body + label_at);
  label->start = s->piece.start;
  label->size = s->piece.size;
}

// Where those bytes are in `body`, or 0 if they were not just copied.
FOLLOW_INLINE __u64 follow_find(const struct follow_state* s, __u64 from, __u64 size) {
  if (from - s->piece.start < s->piece.size && from - s->piece.start + size <= s->piece.size) {
    return s->piece.at + (from - s->piece.start);
  }
  if (from - s->block.start < s->block.size && from - s->block.start + size <= s->block.size) {
    return s->block.at + (from - s->block.start);
  }
  return 0;
}

// With memcpy, the BPF compiler would put it together from eight loads.
FOLLOW_INLINE __u64 follow_word(const __u8* bytes) {
#ifdef __bpf__
  return *(const __u64*)bytes;
#else
  __u64 word;
  __builtin_memcpy(&word, bytes, sizeof word);
  return word;
#endif
}

FOLLOW_INLINE __u64 follow_load(struct follow_state* s, void* context, __u64 from, __u64 size) {
  __u64 value = 0;
  __u64 at = follow_find(s, from, size);
  FOLLOW_PIN(at);
  FOLLOW_PIN(size);
  if (size > sizeof value || at > FOLLOW_ROOM) return 0;
  if (at == 0) return follow_read(context, &value, size, from) == 0 ? value : 0;
  value = follow_word(s->body + at);
  return size == sizeof value ? value : value & ((1ULL << 8 * size) - 1);
}

FOLLOW_INLINE __u64 follow_skip_nodes(struct follow_state* s, const struct recipe_step* step, __u64 node,
                                      __u64 low, __u64 count) {
  const __u64 field_offset = step->size & 0xff;
  const __u64 link_offset = step->size >> 8 & 0xff;
  for (int skipped = 0; skipped < FOLLOW_MAX_SKIPPED; ++skipped) {
    const __u64 offset = node - s->block.start;
    if (offset >= s->block.size || offset + link_offset + 8 > s->block.size) break;
    __u64 at = s->block.at + offset;
    FOLLOW_PIN(at);
    if (at > FOLLOW_ROOM) break;
    const __u64 link = follow_word(s->body + at + link_offset);
    if (link == 0 || (follow_word(s->body + at + field_offset) & step->operand) - low >= count) break;
    node = link;
  }
  return node;
}

// Gives 1 at the recipe's end.
FOLLOW_INLINE int follow_step(struct follow_state* s, void* context, const struct recipe_program* recipe) {
  const struct recipe_step* step = &recipe->steps[s->next_step++ % RECIPE_MAX_STEPS];
  const __u64 a = s->slots[step->a % RECIPE_SLOTS];
  const __u64 b = s->slots[step->b % RECIPE_SLOTS];
  __u64* to = &s->slots[step->to % RECIPE_SLOTS];
  __u64 operand = step->operand;
  FOLLOW_PIN(operand);
  switch (step->op) {
    case RECIPE_THREAD_POINTER:
      *to = s->header.thread_pointer;
      return 0;
    case RECIPE_REGISTER:
      *to = operand < WIRE_REGISTERS ? s->header.registers[operand] : 0;
      return 0;
    case RECIPE_THREAD_VALUE:
      *to = s->thread_values[operand % RECIPE_THREAD_VALUES];
      return 0;
    case RECIPE_ADD:
      *to = a + b * (__s32)step->size + operand;
      return 0;
    case RECIPE_BITS:
      *to = a >> step->size % 64 & operand;
      return 0;
    case RECIPE_LOAD:
      *to = a < FOLLOW_PAGE ? 0 : follow_load(s, context, a + operand, step->size) & ~b;
      return 0;
    case RECIPE_NEXT_NODE:
      *to = a < FOLLOW_PAGE ? 0 : follow_load(s, context, a + operand, sizeof *to);
      s->slots[step->b % RECIPE_SLOTS] = b - 1;
      if (*to != 0 && b != 1) s->next_step = step->size;
      return 0;
    case RECIPE_SKIP_NODES:
      *to = follow_skip_nodes(s, step, *to, a, b);
      return 0;
    case RECIPE_COPY:
      s->is_block = 0;
      if (a >= FOLLOW_PAGE && !follow_find(s, a + operand, step->size))
        follow_begin_copy(s, a + operand, step->size, 0);
      return 0;
    case RECIPE_COPY_BLOCK:
      s->is_block = 1;
      if (a >= FOLLOW_PAGE && a < b) follow_begin_copy(s, a, b - a < step->size ? b - a : step->size, 1);
      return 0;
    case RECIPE_JUMP_IF_EQUAL:
      if (a == b) s->next_step = step->size;
      return 0;
    case RECIPE_JUMP_IF_DIFFERENT:
      if (a != b) s->next_step = step->size;
      return 0;
    case RECIPE_JUMP_UNLESS_BELOW:
      if (a >= b) s->next_step = step->size;
      return 0;
    default:
      return 1;
  }
}

// Call with turns from 0 until it gives 1; the record is then `header` and `used` bytes of `body`.
FOLLOW_INLINE int follow_turn(struct follow_state* s, void* context, const struct recipe_program* recipe,
                              __u64 turn) {
  if (turn == FOLLOW_MAX_TURNS - 1) {
    s->header.flags |= WIRE_RECIPE_CUT;
    return 1;
  }
  if (s->from >= s->end && s->next_step == 0) {
    if (!recipe) return 1;
    for (int slot = 0; slot < RECIPE_CONSTANTS; ++slot)
      ((volatile __u64*)s->slots)[slot] = recipe->constants[slot];
    s->limit = s->used + RECIPE_MAX_BYTES;
    s->header.flags |= WIRE_FOLLOWED_RECIPE;
  }
  for (int steps = 0; steps < FOLLOW_STEPS_A_TURN && s->from >= s->end; ++steps) {
    if (!recipe || follow_step(s, context, recipe)) return 1;
  }
  if (s->from < s->end) follow_copy_some(s, context);
  return 0;
}
