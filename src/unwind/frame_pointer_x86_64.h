#pragma once

#include "unwind/walk.h"

namespace hotline {

// Moves to the caller of code that has no unwind tables, if its frame can be shown to be sound.
Step step_without_tables(Walk& walk);

}  // namespace hotline
