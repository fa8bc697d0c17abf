#pragma once

#include <span>

#include "base/address.h"

namespace hotline {

using RegisterSet = uint32_t;

constexpr RegisterSet set_of(Register name) { return 1U << static_cast<int>(name); }
constexpr RegisterSet set_of(std::span<const Register> names) {
  RegisterSet set = 0;
  for (const Register name : names) set |= set_of(name);
  return set;
}

// What a callee gives back as it got it.
inline constexpr RegisterSet kKeptByCalls = set_of(kCalleeSaved) | set_of(kStackPointer);

// One frame's registers. Each is known or not: a caller has only those that unwinding restored.
class Registers {
 public:
  std::optional<uint64_t> get(Register name) const {
    return (known_ & set_of(name)) != 0 ? std::optional(values_[static_cast<int>(name)]) : std::nullopt;
  }
  void set(Register name, uint64_t value) {
    values_[static_cast<int>(name)] = value;
    known_ |= set_of(name);
  }
  void set_or_forget(Register name, std::optional<uint64_t> value) {
    value ? set(name, *value) : forget(name);
  }
  void forget(Register name) { forget_all(set_of(name)); }
  void forget_all(RegisterSet names) { known_ &= ~names; }
  void forget_caller_saved() { known_ &= kKeptByCalls | set_of(kProgramCounter); }

  bool empty() const { return known_ == 0; }
  Address pc() const { return values_[static_cast<int>(kProgramCounter)]; }
  Address sp() const { return values_[static_cast<int>(kStackPointer)]; }

 private:
  std::array<uint64_t, kRegisterCount> values_{};
  RegisterSet known_ = 0;
};

}  // namespace hotline
