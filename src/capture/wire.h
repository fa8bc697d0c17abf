// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

// A snapshot as bytes, in C, because the BPF program writes it too:
//
//   wire_header | kernel frames | wire_piece, bytes, padding to 8 | wire_piece, ...

#include <linux/types.h>

#include "capture/wire_x86_64.h"

enum wire_flag {
  WIRE_STACK_CUT = 1,
  WIRE_FOLLOWED_RECIPE = 2,
  WIRE_RECIPE_CUT = 4,
  WIRE_32_BIT = 8,
  WIRE_WAITING = 16,
  WIRE_AT_BREAKPOINT = 32,
};

enum {
  WIRE_ALL_REGISTERS = (1 << WIRE_REGISTERS) - 1,
  WIRE_MAX_KERNEL_FRAMES = 127,
  WIRE_BREAKPOINT_PERIOD = 1,  // Of its perf event, which tells its samples from a timer's.
};

struct wire_header {
  __u64 time;
  __u32 pid;
  __u32 tid;
  __u64 registers[WIRE_REGISTERS];  // In DWARF's order.
  __u64 thread_pointer;
  __u32 known_registers;
  __u16 flags;
  __u16 kernel_frames;
};

struct wire_piece {
  __u64 start;
  __u64 size;
};
