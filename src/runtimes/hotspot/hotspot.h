#pragma once

#include "unwind/runtime.h"

namespace hotline::hotspot {

// The HotSpot JVM of OpenJDK and its relatives, read from outside through its own structure tables.
std::unique_ptr<Runtime> make_runtime();

}  // namespace hotline::hotspot
