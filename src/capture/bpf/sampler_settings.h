// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

#include <linux/types.h>

enum { FAMILY_WORDS = (4 << 20) / 64 };  // One bit for each id up to PID_MAX_LIMIT.

// The BPF program's read-only data.
struct sampler_settings {
  __u64 wake_at;  // Bytes in the ring.
  __u64 default_foreign_stack_bytes;
  __u64 pid_namespace;  // Its inode number; 0 for the initial one.
  __u32 only_family;
  __u32 held_child;  // It is still a copy of the recorder until its exec.
};

// What both the program and the recorder may change.
struct sampler_state {
  __u64 lost_samples;
  __u64 period_in_turn;  // Unless it is 0, timers with other periods take no samples.
};

// Beside snapshots, the ring holds these, which their size tells.
struct skipped_ticks {
  __u64 time;
  __u32 pid;
  __u32 tid;
  __u64 length;
};
