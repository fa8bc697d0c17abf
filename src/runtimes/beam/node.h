#pragma once

#include "runtimes/beam/terms/release.h"
#include "unwind/runtime.h"

namespace hotline::beam {

// One emulator in one process.
struct Emulator {
  const Release* release = nullptr;
  Address data = 0;  // Its writable segment.
  size_t data_size = 0;
};

// The Erlang VM that runs there, or is about to. `live` outlives it.
std::unique_ptr<RuntimeProcess> await_node(RuntimeHost& host, const Memory& live, const Emulator& emulator);

}  // namespace hotline::beam
