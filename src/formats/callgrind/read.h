#pragma once

#include "formats/common/format.h"

namespace hotline {

// The files of Valgrind's Callgrind and Cachegrind, and of Xdebug.
extern const Format kCallgrindFormat;

}  // namespace hotline
