#pragma once

#include "base/bytes.h"
#include "capture/registers.h"

namespace hotline::php {

// The hybrid VM's global registers (Zend/zend_execute.c). Any other code treats them as callee-saved.
inline constexpr Register kFrameRegister = Register::r14;
inline constexpr Register kOplineRegister = Register::r15;

// What a function that only returns a constant returns.
std::optional<uint64_t> returned_constant(Bytes code);

inline constexpr size_t kLongestIndirectCall = 7;
// `code` is the kLongestIndirectCall bytes before a return address.
bool ends_with_indirect_call(Bytes code);

inline constexpr size_t kLongestFarCall = 13;
// Where the call that `code` ends with leads, if it is direct or through a register that was just loaded with
// a constant; else 0. `code` lies at `start`.
Address target_of_last_call(Bytes code, Address start);

}  // namespace hotline::php
