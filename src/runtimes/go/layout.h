#pragma once

#include "runtimes/kit/fields.h"

namespace hotline::go {

// The parts of runtime.g and runtime.m (runtime/runtime2.go) that lead from one stack to another.
struct Layout {
  using Word = kit::FieldOf<Address>;

  // From the descriptions that the program keeps of its own types, among which `g_type` is that of runtime.g.
  // Throws kit::BadStructure if they are not as expected, as before a program is relocated.
  static Layout read(const kit::VmMemory& memory, Address g_type, bool halves_offsets);

  Word stack_low, stack_high, m, saved_sp, saved_pc, syscall_sp;  // Of a goroutine.
  Word current_g, vdso_sp, vdso_pc;                               // Of a thread.
};

// The offset of runtime.g's description among `types`.
std::optional<size_t> find_g_type(Bytes types);

}  // namespace hotline::go
