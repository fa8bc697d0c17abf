#pragma once

#include <string>

namespace hotline {

// The program that a shell would run for `command`; empty if there is none.
std::string find_on_path(const std::string& command);

}  // namespace hotline
