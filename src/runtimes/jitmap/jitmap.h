#pragma once

#include "unwind/runtime.h"

namespace hotline {

// Any JIT that writes a perf map or a jitdump. It claims no frames: they are unwound by frame pointer,
// and named later.
std::unique_ptr<Runtime> make_jitmap_runtime();

}  // namespace hotline
