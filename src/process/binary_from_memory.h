#pragma once

#include "process/target.h"

namespace hotline {

// Rebuilds the loaded part of a deleted binary, if it fits `room`: its code, unwind tables, build id and
// exported symbols.
std::optional<MappedFile> binary_from_memory(const Target& target, const Mapping& mapping, uint64_t room);

}  // namespace hotline
