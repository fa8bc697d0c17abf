#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/address.h"

namespace hotline {

// In DWARF's numbering (System V x86-64 ABI, figure 3.36), with the return address column as rip.
enum class Register : uint8_t {
  rax,
  rdx,
  rcx,
  rbx,
  rsi,
  rdi,
  rbp,
  rsp,
  r8,
  r9,
  r10,
  r11,
  r12,
  r13,
  r14,
  r15,
  rip
};
inline constexpr int kRegisterCount = 17;

// One frame's registers. Each is known or not: a caller has only those that unwinding restored.
class Registers {
 public:
  std::optional<uint64_t> get(Register name) const {
    return (known_ & bit(name)) != 0 ? std::optional(values_[static_cast<int>(name)]) : std::nullopt;
  }
  void set(Register name, uint64_t value) {
    values_[static_cast<int>(name)] = value;
    known_ |= bit(name);
  }
  void set_or_forget(Register name, std::optional<uint64_t> value) {
    value ? set(name, *value) : forget(name);
  }
  void forget(Register name) { known_ &= ~bit(name); }
  void forget_caller_saved() {
    known_ &= bit(Register::rbx) | bit(Register::rbp) | bit(Register::r12) | bit(Register::r13) |
              bit(Register::r14) | bit(Register::r15) | bit(Register::rsp) | bit(Register::rip);
  }

  bool empty() const { return known_ == 0; }
  Address pc() const { return values_[static_cast<int>(Register::rip)]; }
  Address sp() const { return values_[static_cast<int>(Register::rsp)]; }

 private:
  static constexpr uint32_t bit(Register name) { return 1U << static_cast<int>(name); }

  std::array<uint64_t, kRegisterCount> values_{};
  uint32_t known_ = 0;
};

}  // namespace hotline
