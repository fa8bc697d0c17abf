#pragma once

#include <cstdint>
#include <string>
#include <vector>

// What -p takes: a process's id, or a name that only one process has.

namespace hotline {

uint32_t parse_process(const std::string& id_or_name);
// For commands that follow children: a name may also be that of a server and its workers. Each word may
// be a list with commas.
std::vector<uint32_t> parse_families(const std::vector<std::string>& words);

}  // namespace hotline
