#pragma once

#include <map>

#include "binary/symbol_table.h"

namespace hotline {

// Where a binary's functions begin: by its symbols, or else by what its code calls and points at.
class FunctionBounds {
 public:
  explicit FunctionBounds(const ElfFile& elf);

  // It may reach past the function's end, and begin too early if nothing refers to the function.
  std::optional<ElfSymbol> around(ElfAddress address, const ElfSegment& segment);

 private:
  const std::vector<Address>& starts_in(const ElfSegment& segment);

  const ElfFile& elf_;
  std::vector<SymbolTable::Symbol> symbols_;           // By start.
  std::map<ElfAddress, std::vector<Address>> starts_;  // By segment; sorted.
};

}  // namespace hotline
