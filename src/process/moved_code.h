#pragma once

#include "process/target.h"

// Programs put their code on huge pages by copying it, and mapping the copy in its place. It then looks like
// generated code, but keeps its names and tables.

namespace hotline {

// The part of `anonymous` that holds the code of `original`, as a mapping of that binary. Nothing unless the
// process's memory has the file's bytes there.
std::optional<Mapping> moved_code(const Memory& memory, const Mapping& anonymous, const Mapping& original);

}  // namespace hotline
