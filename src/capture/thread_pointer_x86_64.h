#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include "process/memory.h"

namespace hotline {

// The thread pointer of a thread that is not stopped, or 0. /proc does not tell it, but the kernel knows
// where a thread's robust futexes are listed, and glibc keeps that list in the thread's descriptor.
inline Address find_thread_pointer(uint32_t tid) {
  constexpr uint64_t kListInDescriptor = 0x2e0;  // `robust_head` of nptl/descr.h.
  Address list = 0;
  size_t size = 0;
  if (syscall(SYS_get_robust_list, tid, &list, &size) != 0) return 0;
  // The ABI has the thread pointer point to itself.
  const Address descriptor = list - kListInDescriptor;
  return LiveMemory(tid).read<Address>(descriptor) == descriptor ? descriptor : 0;
}

}  // namespace hotline
