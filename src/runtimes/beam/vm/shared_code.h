#pragma once

#include "runtimes/beam/vm/debugger_list.h"
#include "runtimes/beam/vm/vm.h"

namespace hotline::beam {

// Reads the code that the VM generates at its start, which only the debugger list names, and fills
// in all of `vm` that follows from it. Throws what it could not find.
void read_shared_code(Vm& vm, const Memory& memory);

}  // namespace hotline::beam
