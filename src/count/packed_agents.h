#pragma once

#include <filesystem>
#include <optional>

namespace hotline::count {

// The packed file ends in a zip archive that holds the agents. This unpacks them, and gives their folder;
// nothing if the program is not that file. `temporary` is a new folder of our own.
std::optional<std::filesystem::path> unpack_agents(const std::filesystem::path& temporary);

}  // namespace hotline::count
