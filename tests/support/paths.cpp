#include "support/paths.h"

#include <unistd.h>

#include "base/path_search.h"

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
  const std::string found = find_on_path(name);
  return found.empty() ? find_on_path("/usr/sbin/" + name) : found;
}

}  // namespace hotline::testing
