#pragma once

#include "support/run.h"

namespace hotline::testing {

// The `go` command of a version such as "1.22"; 1.19 is Debian's. Empty if it is not installed.
std::string go_command(const std::string& version);

// Builds a file or a module of the source tree into `output`, and throws if that fails. Since 1.20 Go builds
// its library for each set of flags, which takes many seconds. So 1.22 always makes position-independent
// code with -trimpath and no DWARF, and 1.26 with neither of the latter; `flags` for the linker alone cost
// nothing.
std::string build_go(const std::string& version, const std::string& source, const std::string& output,
                     const Arguments& flags = {});

}  // namespace hotline::testing
