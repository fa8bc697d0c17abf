#pragma once

#include "unwind/runtime.h"

namespace hotline {

// Erlang and Elixir, on the JIT of OTP 25 to 29.
std::unique_ptr<Runtime> make_beam_runtime();

}  // namespace hotline
