#pragma once

#include <cstdint>

#include "base/x86_64.h"

namespace hotline {

// An address in a running process.
using Address = uint64_t;

// An address as an ELF file's own headers, symbols and DWARF give it.
enum class ElfAddress : uint64_t {};

// A position in a file.
enum class FileOffset : uint64_t {};

constexpr uint64_t raw(ElfAddress address) { return static_cast<uint64_t>(address); }
constexpr uint64_t raw(FileOffset offset) { return static_cast<uint64_t>(offset); }
constexpr ElfAddress operator+(ElfAddress address, uint64_t size) { return ElfAddress{raw(address) + size}; }
constexpr uint64_t operator-(ElfAddress end, ElfAddress start) { return raw(end) - raw(start); }

}  // namespace hotline
