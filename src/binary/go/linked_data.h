#pragma once

#include "binary/elf_file.h"

namespace hotline::go {

// A binary's data as it would be if it were loaded at its ELF addresses. Most linkers leave it so. lld leaves
// the pointers of position-independent code as zeros, for the loader to fill in.
class LinkedData {
 public:
  explicit LinkedData(const ElfFile& elf);

  // As ElfFile::bytes_at().
  Bytes at(uint64_t address) const;
  // Throws an Error if the file has no such word.
  uint64_t word(uint64_t address) const;

 private:
  const ElfFile& elf_;
  std::vector<std::pair<uint64_t, std::vector<uint8_t>>> relocated_;  // Segments, with their addresses.
};

}  // namespace hotline::go
