#include "support/paths.h"

#include <unistd.h>

#include <fstream>

#include "base/error.h"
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

std::string runtime_program(const std::string& version, const std::string& program) {
  if (version == "debian") return find_program(program);
  const std::string folder = runtime_path(version);
  return folder.empty() ? "" : folder + "/bin/" + program;
}

std::string find_program(const std::string& name) {
  const std::string found = find_on_path(name);
  return found.empty() ? find_on_path("/usr/sbin/" + name) : found;
}

int line_of(const std::string& source, const std::string& marker) {
  std::ifstream file(source_path(source));
  int number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    if (line.find(marker) != std::string::npos) return number;
  }
  fail("{} has no line with '{}'", source, marker);
}

}  // namespace hotline::testing
