#pragma once

#include "base/bytes.h"
#include "runtimes/jitmap/code_table.h"

namespace hotline::jitmap {

// Gives `code`, which has its name, the lines of a JIT_CODE_DEBUG_INFO record. `record` starts at the
// count of entries. A record that does not add up gives no lines.
void read_lines(Bytes record, Address start, uint64_t size, bool is_from_v8, Code& code);

}  // namespace hotline::jitmap
