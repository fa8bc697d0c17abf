#pragma once

#include "runtimes/beam/vm/vm.h"

namespace hotline::beam {

// Copies the module at [start, end) with its names and lines; nothing if no module is there.
// The caller must check afterwards that it was not purged meanwhile.
std::optional<CodeBlock::Parts> read_module(Vm& vm, const Memory& memory, Address start, Address end);

}  // namespace hotline::beam
