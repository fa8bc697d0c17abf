#pragma once

#include "binary/elf_file.h"

// Where functions start and end, from the search table of .eh_frame_hdr, which survives stripping.

namespace hotline {

// In rising order.
std::vector<uint64_t> unwind_entry_starts(const ElfFile& elf);

// The function around `address`.
std::optional<ElfSymbol> unwind_entry_bounds(const ElfFile& elf, ElfAddress address);

}  // namespace hotline
