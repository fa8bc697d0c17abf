#pragma once

#include "binary/symbol_table.h"

namespace hotline {

// Code that serves several functions of the source, because a compiler or a linker found them identical.
// A sample there belongs to any of them.
class MergedFunctions {
 public:
  // `symbol_file` is the binary or its debug file, and must outlive this.
  MergedFunctions(const ElfFile& binary, const ElfFile& symbol_file);

  // Whether several symbols cover it.
  bool has(ElfAddress address) const { return map_.find(raw(address)).has_value(); }
  // What to add to the name of the function at `address`, as in " [or beta]". Mostly nothing.
  std::string others_at(ElfAddress address, std::string_view name) const;

 private:
  std::vector<std::vector<SymbolTable::Symbol>> groups_;
  RangeMap map_;
};

}  // namespace hotline
