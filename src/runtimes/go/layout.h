#pragma once

#include "binary/go/program.h"
#include "runtimes/kit/fields.h"

namespace hotline::go {

// The parts of runtime.g and runtime.m (runtime/runtime2.go) that lead from one stack to another. A thread,
// an `m`, has three g's: the goroutine that it runs, one for its own stack, and one for signal handlers.
struct Layout {
  using Word = kit::FieldOf<Address>;

  // From the program's descriptions of its own types. Throws an Error if they lack something.
  static Layout read(const Program& program);

  Word stack_low, stack_high, m, saved_sp, saved_pc, syscall_sp, syscall_pc, start_pc, labels;  // Of a g.
  Word own_g, signal_g, current_g, vdso_sp, vdso_pc;                                            // Of an m.
  kit::FieldOf<uint32_t> c_calls;  // How many of its calls into C have not returned.
  bool labels_are_a_map = false;
};

}  // namespace hotline::go
