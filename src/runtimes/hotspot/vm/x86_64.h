#pragma once

#include "base/x86_64.h"

namespace hotline::hotspot {

// While Java code runs (cpu/x86/assembler_x86.hpp): the interpreted frame's place, and the JavaThread.
inline constexpr Register kBytecodePointer = Register::r13;
inline constexpr Register kThreadRegister = Register::r15;

}  // namespace hotline::hotspot
