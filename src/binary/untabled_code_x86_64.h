#pragma once

#include "binary/unwind_table.h"

namespace hotline {

// The rule for the few pieces of code that linkers and the C library leave without unwind tables.
UnwindRule rule_of_untabled_code(const ElfFile& elf, ElfAddress address);

}  // namespace hotline
