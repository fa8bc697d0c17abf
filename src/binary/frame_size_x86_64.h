#pragma once

#include "binary/elf_file.h"

namespace hotline {

// How far rbp is above rsp at each call of the function around `address`. Nothing unless the function
// sets up rbp and its code shows that the distance never varies, as it would with alloca.
std::optional<uint64_t> fixed_frame_size(const ElfFile& elf, ElfAddress address);

}  // namespace hotline
