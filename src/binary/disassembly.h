#pragma once

#include <string>
#include <vector>

#include "base/address.h"
#include "base/bytes.h"

namespace hotline {

struct ListedInstruction {
  ElfAddress address{};
  uint32_t size = 0;
  std::string text;     // In Intel's syntax.
  ElfAddress callee{};  // Of a direct call; otherwise 0.
};

// Decodes `code`, which lies at `start`, up to its end or to bytes that are no instruction.
std::vector<ListedInstruction> disassemble_x86_64(Bytes code, ElfAddress start);

}  // namespace hotline
