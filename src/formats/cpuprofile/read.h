#pragma once

#include "formats/common/format.h"

namespace hotline {

// V8's CPU profiles, as Node and Chrome save them.
extern const Format kCpuProfileFormat;

}  // namespace hotline
