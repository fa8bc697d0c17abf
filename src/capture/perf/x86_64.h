#pragma once

#include "base/x86_64.h"

namespace hotline {

// By bit of a register mask (arch/x86/include/uapi/asm/perf_regs.h); flags and segments lie between.
// clang-format off
inline constexpr std::optional<Register> kPerfRegisters[] = {
    Register::rax, Register::rbx, Register::rcx, Register::rdx, Register::rsi, Register::rdi, Register::rbp,
    Register::rsp, Register::rip, {}, {}, {}, {}, {}, {}, {}, Register::r8, Register::r9, Register::r10,
    Register::r11, Register::r12, Register::r13, Register::r14, Register::r15};
// clang-format on

// Those that we ask for: all of the above.
inline constexpr uint64_t kPerfRegisterMask = 0xff01ff;

}  // namespace hotline
