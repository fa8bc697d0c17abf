#pragma once

#include "binary/unwind_table.h"
#include "unwind/snapshot_memory.h"

namespace hotline {

// Evaluates an expression of an unwind rule. It gives nothing if it needs a register or memory that the
// snapshot lacks, or an operation that no compiler or libc puts into unwind tables.
std::optional<uint64_t> evaluate(const DwarfExpression& expression, const Registers& registers,
                                 const SnapshotMemory& memory, std::optional<Address> cfa);

}  // namespace hotline
