// SPDX-License-Identifier: MIT OR GPL-2.0-only
#pragma once

// The few kernel fields that we read. libbpf finds their offsets in the running kernel's BTF.

#include <linux/bpf.h>
// After the kernel's types, which it needs.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "capture/wire.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct {
  unsigned long start_stack;
};
struct vm_area_struct {
  unsigned long vm_end;
};
struct ns_common {
  unsigned int inum;
};
struct pid_namespace {
  struct ns_common ns;
};
struct upid {
  int nr;
  struct pid_namespace* ns;
};
struct pid {
  unsigned int level;
  struct upid numbers[1];
};
struct thread_struct {
  unsigned long fsbase;
};
struct task_struct {
  unsigned int __state;
  unsigned int flags;
  struct mm_struct* mm;
  struct task_struct* real_parent;
  struct task_struct* group_leader;
  int tgid;
  struct pid* thread_pid;
  unsigned long nvcsw;
  unsigned long nivcsw;
  unsigned long sas_ss_sp;
  unsigned long sas_ss_size;
  struct thread_struct thread;
};
#pragma clang attribute pop

// The kernel's pt_regs, whose layout is fixed.
struct saved_registers {
  __u64 r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi, orig_rax, rip, cs, flags,
      rsp, ss;
};

enum { FORKED_WITHOUT_EXEC = 0x40 };  // PF_FORKNOEXEC
enum { USER_MODE_MASK = 3, USER_32_BIT_CS = 0x23 };

static __always_inline void store_user_registers(struct wire_header* header, struct task_struct* task) {
  struct saved_registers saved;
  const struct saved_registers* r = &saved;
  bpf_probe_read_kernel(&saved, sizeof saved, (const void*)bpf_task_pt_regs(task));
  __u64* to = header->registers;
  // clang-format off
  to[0] = r->rax; to[1] = r->rdx; to[2] = r->rcx; to[3] = r->rbx; to[4] = r->rsi; to[5] = r->rdi;
  to[6] = r->rbp; to[7] = r->rsp; to[8] = r->r8; to[9] = r->r9; to[10] = r->r10; to[11] = r->r11;
  to[12] = r->r12; to[13] = r->r13; to[14] = r->r14; to[15] = r->r15; to[16] = r->rip;
  // clang-format on
  if (header->flags & WIRE_WAITING) to[0] = r->orig_rax;  // The system call's number.
  header->thread_pointer = task->thread.fsbase;
  header->known_registers = WIRE_ALL_REGISTERS;
  if ((__u16)r->cs == USER_32_BIT_CS) header->flags |= WIRE_32_BIT;
}
