#pragma once

#include "runtimes/go/layout.h"
#include "runtimes/kit/thread_local.h"

namespace hotline::go {

// What Go's runtime knew of one thread at the instant of a sample. What was not copied is zero.
struct Thread {
  // Copies that, and each stack of the thread's from where it is in use. `running` is the thread's current g.
  // Go's stacks lie in its heap, so the back end cannot tell where they end.
  static Recipe recipe(const Layout& layout, const kit::ThreadLocal& running);
  static Thread read(const Layout& layout, const kit::ThreadLocal& running, const Snapshot& snapshot,
                     const SnapshotMemory& memory);

  bool is_on_goroutine(Address sp) const { return sp - stack_low < stack_high - stack_low; }

  bool is_known = false;
  Address own_sp = 0;                // Where the next switch to its own stack goes.
  Address vdso_sp = 0, vdso_pc = 0;  // The caller of the function that has called the vDSO.
  bool is_in_c = false;

  // Of its goroutine, if it has one.
  Address goroutine = 0;
  Address stack_low = 0, stack_high = 0;
  Address saved_sp = 0, saved_pc = 0;      // Where it last left its stack.
  Address syscall_sp = 0, syscall_pc = 0;  // Where it entered a system call or C.
  Address labels = 0;
};

}  // namespace hotline::go
