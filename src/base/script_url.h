#pragma once

#include <string>
#include <string_view>

namespace hotline {

// V8 knows some scripts by a file: URL. Any other name stays as it is.
std::string path_of_script(std::string_view name);

}  // namespace hotline
