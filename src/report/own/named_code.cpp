#include "report/own/named_code.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <filesystem>

#include "report/own/provenance.h"
#include "report/source/source_finder.h"

namespace hotline {
namespace {

namespace fs = std::filesystem;

// With a slash at each end, so that only whole parts of two paths compare equal.
std::string between_slashes(const fs::path& path) { return (fs::path("/") / path / "").lexically_normal(); }

class PlaceMatcher {
 public:
  explicit PlaceMatcher(const std::string& place) : place_(place) {
    std::error_code missing;
    if (!fs::exists(place, missing)) {
      part_ = between_slashes(place);
      return;
    }
    roots_ = {between_slashes(fs::absolute(place, missing)), between_slashes(fs::canonical(place, missing))};
    if (fs::is_directory(place, missing)) sources_.emplace(place, 500'000);
  }

  bool holds(const std::string& path) const {
    if (path.empty()) return false;
    if (!part_.empty()) return between_slashes(path).find(part_) != std::string::npos;
    std::error_code missing;
    if (!path.starts_with('/') && !fs::exists(path, missing))
      return fs::exists(fs::path(place_) / path, missing);
    const std::string whole = between_slashes(fs::absolute(path, missing));
    return std::ranges::any_of(roots_, [&](const std::string& root) { return whole.starts_with(root); });
  }

  // Java knows only how a file's path ends.
  bool holds_source(const std::string& ending) {
    return sources_ ? sources_->find(ending, true, [](const SourceFile&) { return true; }).has_value()
                    : holds(ending);
  }

 private:
  std::string place_;
  std::string part_;  // For a place that is not on this machine.
  std::vector<std::string> roots_;
  std::optional<SourceTree> sources_;
};

}  // namespace

std::vector<char> functions_in(const Profile& profile, const std::string& place) {
  const Provenances provenances = find_provenances(profile);
  PlaceMatcher matcher(place);
  std::error_code missing;
  const std::vector<std::string> homes{fs::absolute(place, missing).lexically_normal()};
  absl::flat_hash_map<std::tuple<StringId, ModuleId, StringId>, bool> known;
  std::vector<char> chosen(profile.functions.size());
  for (uint32_t id = 1; id < chosen.size(); ++id) {
    const Function& function = profile[FunctionId{id}];
    const Provenances::Entry& entry = provenances.functions[id];
    if (!entry.is_named) continue;
    const auto [found, is_new] = known.try_emplace({entry.file, function.module, function.origin});
    if (is_new) {
      const std::string& file = profile[entry.file];
      const std::string& module = profile[profile[function.module].path];
      // What a binary inlines from a library's headers is not in the binary's directory.
      const bool goes_by_binary = function.runtime <= RuntimeKind::native
                                      ? entry.provenance != Provenance::platform || !file.starts_with('/')
                                      : is_compiled_ahead(function.runtime) &&
                                            entry.provenance == Provenance::user &&
                                            fs::is_regular_file(place, missing);
      const std::vector<std::string> places = places_of_source(profile, function, file, homes);
      found->second =
          std::ranges::any_of(places, [&](const std::string& each) { return matcher.holds(each); }) ||
          matcher.holds(profile[function.origin]) || (goes_by_binary && matcher.holds(module)) ||
          (function.runtime == RuntimeKind::java
               ? !file.empty() && matcher.holds_source(java_source_path(profile[function.name], file))
               : matcher.holds(file));
    }
    chosen[id] = found->second;
  }
  return chosen;
}

bool looks_like_place(const std::string& text) {
  std::error_code missing;
  return text.find('/') != std::string::npos || fs::is_directory(text, missing);
}

}  // namespace hotline
