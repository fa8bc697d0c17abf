#pragma once

#include "formats/common/format.h"

namespace hotline {

// The text that `perf script` prints.
extern const Format kPerfScriptFormat;

}  // namespace hotline
