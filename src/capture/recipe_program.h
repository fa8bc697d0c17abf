// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

// A recipe as data, in C, because the BPF program reads it too. recipe_follow.h runs it.

#include <linux/types.h>

enum {
  RECIPE_MAX_STEPS = 512,
  RECIPE_SLOTS = 128,
  RECIPE_CONSTANTS = 40,  // They fill the first slots, and variables take the rest.
  RECIPE_THREAD_VALUES = 8,
  // Unless it is zero, this one says where the copy of the thread's own stack may end.
  RECIPE_STACK_TOP_VALUE = 7,
  RECIPE_MAX_BYTES = 256 << 10,
};

// `to`, `a` and `b` name slots, which hold 64-bit values.
enum recipe_op {
  RECIPE_END,
  RECIPE_REGISTER,        // to = the register numbered `operand`
  RECIPE_THREAD_POINTER,  // to = the thread pointer
  RECIPE_THREAD_VALUE,    // to = the thread's value numbered `operand`
  RECIPE_ADD,             // to = a + b * `size`, taken as signed, + operand
  RECIPE_BITS,            // to = a >> `size` & operand
  RECIPE_LOAD,            // to = `size` bytes at a + operand without the bits of b, or 0
  RECIPE_COPY,            // copy `size` bytes at a + operand
  RECIPE_COPY_BLOCK,      // copy from a up to b, at most `size` bytes
  RECIPE_SKIP_NODES,      // see Recipe::skip_nodes; the two low bytes of `size` are its offsets
  // The rest may go to the step numbered `size`.
  RECIPE_FIRST_JUMP,
  RECIPE_NEXT_NODE = RECIPE_FIRST_JUMP,  // to = the word at a + operand; jumps unless that or --b is 0
  RECIPE_JUMP_IF_EQUAL,                  // These compare a with b.
  RECIPE_JUMP_IF_DIFFERENT,
  RECIPE_JUMP_UNLESS_BELOW,
};

struct recipe_step {
  __u8 op;
  __u8 to;
  __u8 a;
  __u8 b;
  __u32 size;
  __u64 operand;
};

struct recipe_program {
  // How much to copy above sp when it is not on the thread's own stack, whose top alone is known.
  __u64 foreign_stack_bytes;
  __u64 constants[RECIPE_CONSTANTS];
  struct recipe_step steps[RECIPE_MAX_STEPS];
};
