#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/address.h"

namespace hotline {

// The running kernel's functions, from /proc/kallsyms, which is read when first needed.
class KernelSymbols {
 public:
  // Empty if the kernel hides its addresses, or has no function there.
  std::string name(Address address);
  std::optional<Address> address_of(std::string_view name);
  bool has_addresses();

 private:
  struct Symbol {
    Address start = 0;
    std::string_view name;  // Empty for what only ends the function before it.
  };

  void load();

  bool loaded_ = false;
  std::string text_;
  std::vector<Symbol> symbols_;
};

}  // namespace hotline
