#pragma once

#include "formats/common/format.h"

namespace hotline {

// What `perf record` writes, to a file or to a pipe.
extern const Format kPerfDataFormat;

}  // namespace hotline
