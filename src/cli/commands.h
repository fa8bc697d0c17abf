#pragma once

#include "cli/command_line.h"

// Each is defined in the file of its name.

namespace hotline {}  // namespace hotline
