#include "base/path_search.h"

#include <absl/strings/str_split.h>
#include <unistd.h>

namespace hotline {

std::string find_on_path(const std::string& command) {
  if (command.find('/') != std::string::npos) return access(command.c_str(), X_OK) == 0 ? command : "";
  for (const absl::string_view folder : absl::StrSplit(absl::NullSafeStringView(std::getenv("PATH")), ':')) {
    if (std::string path = std::string(folder) + "/" + command; access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

}  // namespace hotline
