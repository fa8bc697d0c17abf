// SPDX-License-Identifier: MIT OR GPL-2.0-only

// Asks the kernel for the function at one of its addresses.

#include "capture/bpf/kernel_x86_64.h"

char program_license[] SEC("license") = "Dual MIT/GPL";

struct question {
  __u64 address;
  char name[248];
};

SEC("syscall")
int name_address(struct question* question) {
  static const char format[] = "%ps";
  __u64 address = question->address;
  char name[sizeof question->name] = {};
  bpf_snprintf(name, sizeof name, format, &address, sizeof address);
  __builtin_memcpy(question->name, name, sizeof name);
  return 0;
}
