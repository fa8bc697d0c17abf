#pragma once

#include "formats/common/format.h"

namespace hotline {

// Java Flight Recorder files, as the JDK and async-profiler write them.
extern const Format kJfrFormat;

}  // namespace hotline
