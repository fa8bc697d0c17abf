#pragma once

#include "runtimes/kit/rules.h"

namespace hotline {

// For code that needs no runtime to be recorded. The others are among their runtimes' traits.
RuntimeRules kernel_rules();
RuntimeRules native_rules();
RuntimeRules rust_rules();

// In the order in which they are asked.
const std::vector<RuntimeRules>& all_rules();
// Whether its functions are compiled into the binary that is their module.
bool is_compiled_ahead(RuntimeKind runtime);

}  // namespace hotline
