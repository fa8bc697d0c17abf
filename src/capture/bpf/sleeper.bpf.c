// SPDX-License-Identifier: MIT OR GPL-2.0-only

// Gives a sleeping thread's registers and kernel frames, without waking it. /proc has only pc and sp.

#include "capture/bpf/kernel_x86_64.h"

char program_license[] SEC("license") = "Dual MIT/GPL";

struct seq_file;
struct iteration {
  struct seq_file* output;
};
struct task_iteration {
  struct iteration* meta;
  struct task_struct* task;
};

// One recorder thread reads one sleeper at a time.
struct {
  struct wire_header header;
  __u64 kernel_frames[WIRE_MAX_KERNEL_FRAMES];
} record;

SEC("iter/task")
int read_sleeper(struct task_iteration* context) {
  struct task_struct* task = context->task;
  if (!task || task->__state == 0) return 0;
  record.header.thread_pointer = record.header.known_registers = 0;
  record.header.flags = WIRE_WAITING;
  if (task->mm) store_user_registers(&record.header, task);
  long size = bpf_get_task_stack(task, record.kernel_frames, sizeof record.kernel_frames, 0);
  if (size < 0 || size > (long)sizeof record.kernel_frames) size = 0;
  record.header.kernel_frames = (__u64)size / sizeof(__u64);
  bpf_seq_write(context->meta->output, &record, sizeof record.header + size);
  return 0;
}
