#pragma once

#include <vector>

#include "runtimes/ruby/layout.h"
#include "unwind/walk.h"

namespace hotline::ruby {

struct Load {
  Address base = 0;
  Address address = 0;
  uint64_t value = 0;
};

// What a function that only follows pointers from a global would load if it were called now, in order. It
// stops at a null pointer.
std::vector<Load> loads_of_getter(const Memory& memory, Address function);

// The addresses that `code` calls or jumps to directly.
std::vector<Address> direct_targets(Bytes code, Address start);

// For a sample in JIT code: whether the context's innermost frame is not yet filled in, or already left.
bool is_between_frames(const Walk& walk, const Layout& layout, const Context& context);

enum class JitExit { none, from_code, from_compiler };

// Moves from YJIT's code to the function of `vm` that entered it. None, with the walk as it was, if this is
// no such code.
JitExit leave_yjit_code(Walk& walk, const Image& vm, Address context);

}  // namespace hotline::ruby
