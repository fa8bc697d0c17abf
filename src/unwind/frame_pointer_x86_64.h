#pragma once

#include "unwind/walk.h"

namespace hotline {

// Moves to the caller of code that has no unwind tables, if its frame can be shown to be sound.
Step step_without_tables(Walk& walk);

// The rbp of a calling frame when it is not known, as for a sleeper read without privileges, from the size
// of the function's frame.
std::optional<Address> recover_frame_pointer(const Walk& walk);

}  // namespace hotline
