#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtimes/beam/terms/release.h"
#include "runtimes/beam/terms/terms.h"

// Names as each language's own stack traces and shell write them.

namespace hotline::beam {

// A module or a registered name: `lists`, `'odd name'`, `MyApp.Server`.
std::string atom_name(std::string_view atom);
// `lists:foldl/3`, `m:'-f/1-fun-0-'/2`, `Enum.reduce/3`, `anonymous fn/2 in M.f/1`.
std::string function_name(std::string_view module, std::string_view function, unsigned arity);
// `<0.85.0>`. `table_size` is the VM's limit on processes, a power of two.
std::string pid_name(Term pid, const Release& release, uint64_t table_size);

}  // namespace hotline::beam
