#pragma once

#include "process/launch.h"

namespace hotline {

// Makes the command, and all that it starts, load malloc's sampler. `lobby` is where that finds the recorder.
// If it throws, the command is as it was.
void preload_malloc_sampler(Launch& launch, const std::string& lobby);

}  // namespace hotline
