#pragma once

#include <span>

#include "binary/elf_file.h"
#include "binary/range_map.h"

namespace hotline {

// The functions that ELF symbols and the procedure linkage table name. Code that no symbol covers has
// no name, however near one is.
class SymbolTable {
 public:
  struct Symbol {
    uint64_t start = 0;
    uint64_t end = 0;
    const char* name = "";  // As stored, inside one of the files.
    uint8_t binding = 0;
    bool has_size = true;
    bool is_plt_entry = false;

    std::string display_name() const;
  };

  // `debug_files` have more symbols of `binary`. All must outlive the table.
  SymbolTable(const ElfFile& binary, std::span<const std::shared_ptr<const ElfFile>> debug_files);

  // Those of one file's fullest table, unsorted, with aliases, and with no true end for those that lack a
  // size.
  static std::vector<Symbol> read_fullest(const ElfFile& file);

  const Symbol* find(ElfAddress address) const;

 private:
  void add_plt_entries(const ElfFile& binary);
  void end_unsized_symbols(const ElfFile& binary);
  void build_map();

  std::vector<Symbol> symbols_;
  RangeMap map_;
};

}  // namespace hotline
