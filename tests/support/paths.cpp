#include "support/paths.h"

#include <absl/strings/str_split.h>
#include <unistd.h>

namespace hotline::testing {

std::string source_path(const std::string& relative) { return SOURCE_DIR "/" + relative; }
std::string build_path(const std::string& relative) { return BINARY_DIR "/" + relative; }

std::string runtime_path(const std::string& version) {
  const char* root = std::getenv("HOTLINE_RUNTIMES");
  const std::string folder =
      std::string(root != nullptr ? root : "/var/tmp/hotline-runtimes") + "/" + version;
  return access((folder + "/installed").c_str(), F_OK) == 0 ? folder : "";
}

std::string find_program(const std::string& name) {
  for (const absl::string_view folder :
       absl::StrSplit(std::string(std::getenv("PATH")) + ":/usr/sbin", ':')) {
    std::string path = std::string(folder) + "/" + name;
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

}  // namespace hotline::testing
