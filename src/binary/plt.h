#pragma once

#include "binary/elf_file.h"

namespace hotline {

// A stub of the procedure linkage table.
struct PltEntry {
  ElfAddress start{};
  ElfAddress end{};
  const char* name = nullptr;  // Of the function that it leads to; inside the file.
  ElfAddress resolver{};       // Without a name: the code that chooses that function at load time.
};

// Each stub is tied to its function by the slot that it jumps through, never by its position.
std::vector<PltEntry> read_plt_entries(const ElfFile& elf);

}  // namespace hotline
