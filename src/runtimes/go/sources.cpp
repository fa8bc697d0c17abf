#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <filesystem>

#include "base/files.h"
#include "base/path_search.h"
#include "runtimes/go/go.h"

// -trimpath leaves of a file's path only its module and its place in that.

namespace hotline::go {
namespace {

namespace fs = std::filesystem;

// Empty if it is not set.
fs::path variable(const char* name) {
  const char* value = getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

std::string text_of(const fs::path& file) {
  std::error_code error;
  return fs::is_regular_file(file, error) ? read_file(file).value_or("") : "";
}

// Each go.mod from `folder` upward says how the paths of its module start.
std::optional<fs::path> in_module_above(fs::path folder, const std::string& path) {
  static const RE2 declaration(R"((?m)^\s*module\s+"?([^\s"]+))");
  for (std::string module; folder.has_relative_path(); folder = folder.parent_path()) {
    if (RE2::PartialMatch(text_of(folder / "go.mod"), declaration, &module) && path.starts_with(module + "/"))
      return folder / path.substr(module.size() + 1);
  }
  return std::nullopt;
}

fs::path in_module_cache(const std::string& path) {
  fs::path cache = variable("GOMODCACHE");
  const std::string work = variable("GOPATH");
  if (cache.empty())
    cache = (work.empty() ? variable("HOME") / "go" : fs::path(work.substr(0, work.find(':')))) / "pkg/mod";
  const size_t module_end = path.find('/', path.find('@'));
  std::string escaped;
  for (const char each : path.substr(0, module_end))
    escaped += absl::ascii_isupper(each) ? std::string{'!', absl::ascii_tolower(each)} : std::string{each};
  return cache / (escaped + path.substr(std::min(module_end, path.size())));
}

// Another version's lines would be wrong.
std::optional<fs::path> library_root(const std::string& version) {
  std::error_code missing;
  const fs::path command = fs::canonical(find_on_path("go"), missing);
  for (const fs::path& root : {variable("GOROOT"), command.parent_path().parent_path()}) {
    if ((text_of(root / "VERSION") + "\n").starts_with(version + "\n")) return root / "src";
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> places_of(const std::string& path, const std::string& origin,
                                   const std::vector<std::string>& homes) {
  // The debug information of a package's C files has this before it.
  const std::string trimmed = path.substr(path.starts_with("/_/") ? 3 : 0);
  if (trimmed.starts_with('/')) return {};
  if (origin.starts_with("go1.")) {
    const auto root = library_root(origin);
    return root ? std::vector<std::string>{*root / trimmed} : std::vector<std::string>{};
  }
  if (trimmed.find("@v") != std::string::npos) return {in_module_cache(trimmed)};
  std::vector<std::string> places;
  for (const std::string& home : homes) {
    if (const auto place = in_module_above(home, trimmed)) places.push_back(*place);
  }
  return places;
}

}  // namespace hotline::go
