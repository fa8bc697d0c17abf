#pragma once

#include "unwind/walk.h"

namespace hotline {

// Moves to the caller of code that has no unwind tables, if its frame can be shown to be sound.
Step step_without_tables(Walk& walk);

// Whether pc() is the first byte of a function and follows no call. makecontext() plants such a return
// address as the root of a coroutine.
bool is_planted_return_address(const Walk& walk);

// The rbp of a calling frame when it is not known, as for a sleeper read without privileges, from the size
// of the function's frame.
std::optional<Address> recover_frame_pointer(const Walk& walk);

}  // namespace hotline
