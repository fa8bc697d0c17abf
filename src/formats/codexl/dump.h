#pragma once

#include "formats/codexl/jit_code.h"

namespace hotline::codexl {

// Throws at damage, having printed what precedes it.
void dump(const Input& input, const DumpOptions& options);

}  // namespace hotline::codexl
