#pragma once

#include "base/x86_64.h"
#include "binary/elf_file.h"

namespace hotline {

// What glibc and musl call the code that a signal handler returns to. Stripping takes the name away.
inline constexpr std::string_view kSignalReturnName = "__restore_rt";

bool is_in_signal_return(const ElfFile& elf, ElfAddress address);

// Where the kernel has saved an interrupted register, from the stack pointer that this code has.
int32_t saved_by_signal_at(Register name);

}  // namespace hotline
