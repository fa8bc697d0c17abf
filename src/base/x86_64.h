#pragma once

#include <array>
#include <cstdint>
#include <optional>

// The processor, as far as neutral code must know it. That uses the constants, and never a register's name.

namespace hotline {

inline constexpr uint16_t kElfMachine = 62;  // EM_X86_64
inline constexpr uint64_t kPageSize = 4096;

// In DWARF's numbering (System V x86-64 ABI, figure 3.36), with the return address column as rip.
// clang-format off
enum class Register : uint8_t {
  rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15, rip
};
// clang-format on
inline constexpr int kRegisterCount = 17;

inline constexpr Register kProgramCounter = Register::rip;
inline constexpr Register kStackPointer = Register::rsp;
inline constexpr Register kFramePointer = Register::rbp;
inline constexpr std::array kCalleeSaved{Register::rbx, Register::rbp, Register::r12,
                                         Register::r13, Register::r14, Register::r15};

// Where a call leaves its return address. Without such a register, it pushes it.
inline constexpr std::optional<Register> kLinkRegister = std::nullopt;
inline constexpr int kReturnAddressColumn = static_cast<int>(Register::rip);

}  // namespace hotline
