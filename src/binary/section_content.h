#pragma once

#include "binary/elf_file.h"

namespace hotline {

// A section's bytes, decompressed if need be. They last while this and their ElfFile do.
struct SectionContent {
  Bytes bytes;
  std::shared_ptr<void> storage;
};

// The section that holds the bytes of `name`, such as ".debug_frame" (or the older ".zdebug_frame").
const ElfSection* find_stored_section(const ElfFile& elf, std::string_view name);

// Empty if there is no such section. Throws if it is damaged or absurdly large.
SectionContent read_section(const ElfFile& elf, std::string_view name);

// The small ELF file of symbols that Fedora and its kin keep in .gnu_debugdata; null if there is none.
// Throws as read_section() does.
std::shared_ptr<const ElfFile> read_mini_debug_info(const ElfFile& elf);

}  // namespace hotline
