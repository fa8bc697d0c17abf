#pragma once

#include <cstdint>
#include <optional>

namespace hotline {

// Prints what works on this machine, or for that process, and how to get the rest. It tries each back end
// for real, on a child of its own. False if nothing could be recorded.
bool examine(std::optional<uint32_t> pid);

}  // namespace hotline
