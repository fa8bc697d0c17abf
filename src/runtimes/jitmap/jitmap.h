#pragma once

#include "runtimes/kit/traits.h"

namespace hotline::jitmap {

// Any JIT that writes a perf map or a jitdump. It claims no frames: they are unwound by frame pointer,
// and named later. `others` are the runtimes that name their own code.
RuntimeTraits traits(const std::vector<RuntimeTraits>& others);
RuntimeRules rules();

}  // namespace hotline::jitmap
