#pragma once

#include <cstdint>
#include <vector>

namespace hotline::callgrind {

// Gives each node of a graph a number, which it shares with those that it both reaches and is reached from.
std::vector<uint32_t> find_cycles(const std::vector<std::vector<uint32_t>>& callees);

}  // namespace hotline::callgrind
