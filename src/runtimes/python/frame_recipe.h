#pragma once

#include "runtimes/python/binary.h"

namespace hotline::python {

class Tasks;

inline constexpr uint32_t kMostFrames = 4000;
// So much of these objects is copied without asking for their length.
inline constexpr uint32_t kNameBytes = 128;
inline constexpr uint32_t kFileBytes = 256;
inline constexpr uint32_t kTableBytes = 256;  // Beyond its header.
// The thread value that names a module's code of which a sample need not carry the details.
inline constexpr unsigned kKnownModuleValue = 1;

// Which frames carry their function's name, file and lines, in case it is gone when the sample is read.
enum class Detail {
  every_frame,
  fleeting_frames,  // The innermost, and those of modules and classes, whose code runs once.
};

Recipe make_recipe(const Vm& vm, Detail detail, const Tasks& tasks);

}  // namespace hotline::python
