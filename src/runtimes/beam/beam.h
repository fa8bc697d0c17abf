#pragma once

#include "runtimes/kit/traits.h"

// Each folder builds on those before it:
//
//   terms/   Erlang's values, and how their names are written
//   code/    a copy of generated code, and what its instructions say
//   vm/      where one running VM keeps things, and which module was where at a given moment
//   stack/   what a sample copies, and the frames made of it
//   memory/  for --alloc: what each process allocates, and the largest heaps and queues
//
// Comments name headers of erts/emulator/beam. What they give holds from OTP 25 to 29, unless they say
// otherwise.

namespace hotline::beam {

// Erlang and Elixir, on the JIT of OTP 25 to 29.
RuntimeTraits traits();
RuntimeRules rules();

}  // namespace hotline::beam
