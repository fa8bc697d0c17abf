#include "report/source/source_finder.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace hotline {
namespace {

using Path = std::filesystem::path;

constexpr size_t kMostPlacesOfAKind = 8;

// "java.util.HashMap$Node.get(int)" and "HashMap.java" give "java/util/HashMap.java".
std::string package_path(std::string name, const std::string& file) {
  name = name.substr(0, name.find('('));
  for (int part = 0; part < 2; ++part) name.erase(name.rfind('.') == std::string::npos ? 0 : name.rfind('.'));
  std::ranges::replace(name, '.', '/');
  return name.empty() ? file : name + "/" + file;
}

std::set<Path> modules_named(const Profile& profile, std::string_view name) {
  std::set<Path> paths;
  for (const Module& module : profile.modules) {
    const std::string& path = profile[module.path];
    if (base_name(path) == name && paths.size() < kMostPlacesOfAKind) paths.insert(path);
  }
  return paths;
}

// Where Maven, Gradle and people keep packages, seen from a project's root or its compiled classes.
void add_java_roots(const Path& start, std::vector<Path>& roots) {
  for (const char* way :
       {".", "src", "src/main/java", "src/test/java", "src/main/kotlin", "src/main/scala"}) {
    roots.push_back(start / way);
  }
}

}  // namespace

SourceFinder::SourceFinder(const Profile& profile, const SourceOptions& options)
    : profile_(profile), options_(options) {
  for (const std::string& tree : options.trees) {
    if (access(tree.c_str(), R_OK) != 0) fail_errno("cannot read --source {}", tree);
  }
}

const SourceFile* SourceFinder::find(FunctionId id, StringId file) {
  const Function& function = profile_[id];
  std::string path = profile_[file];
  if (path.empty() || path.size() > PATH_MAX || path.find('\0') != std::string::npos) return nullptr;
  if (function.runtime == RuntimeKind::java && path.find('/') == std::string::npos) {
    path = package_path(profile_[function.name], path);
  }
  const auto [entry, is_new] = files_.try_emplace(path);
  if (is_new) entry->second = search(function, path);
  return entry->second ? &*entry->second : nullptr;
}

bool SourceFinder::is_newer(const SourceFile& file) const {
  return profile_.header.start != 0 && file.modified() > profile_.header.start + profile_.duration;
}

std::optional<SourceFile> SourceFinder::search(const Function& function, const std::string& path) {
  std::optional<SourceFile> built = options_.follow_profile ? where_built(function, path) : std::nullopt;
  if (built && path.starts_with('/') && !is_newer(*built)) return built;
  if (std::optional<SourceFile> given = search_trees(options_.trees, function, path)) return given;
  if (built || !options_.follow_profile) return built;
  return search_trees(trees_beside(function), function, path);
}

std::optional<SourceFile> SourceFinder::where_built(const Function& function, const std::string& path) const {
  std::error_code error;
  const Path here = std::filesystem::current_path(error);
  std::vector<Path> roots{here};
  if (function.runtime == RuntimeKind::java) {
    Path classes = profile_[profile_[function.module].path];
    for (int up = 0; up < 5 && classes.is_absolute(); ++up, classes = classes.parent_path()) {
      add_java_roots(classes, roots);
    }
    add_java_roots(here, roots);
  }
  for (const Path& root : roots) {
    const std::string whole = root / path;
    if (auto file = read_source(root_, whole, Path(whole).lexically_normal())) return file;
  }
  return std::nullopt;
}

std::vector<std::string> SourceFinder::trees_beside(const Function& function) const {
  std::vector<std::string> trees;
  if (function.runtime == RuntimeKind::java) {
    const std::string& jar = profile_[profile_[function.module].path];
    if (jar.ends_with(".jar")) trees.push_back(jar.substr(0, jar.size() - 4) + "-sources.jar");
    for (const Path& jvm : modules_named(profile_, "libjvm.so")) {
      trees.push_back((jvm.parent_path() / "../src.zip").lexically_normal());
      // JDK 8 keeps the library in jre/lib/amd64/server.
      trees.push_back((jvm.parent_path() / "../../../../src.zip").lexically_normal());
    }
  } else if (function.runtime == RuntimeKind::erlang) {
    for (const Path& beam : modules_named(profile_, "beam.smp")) {
      trees.push_back((beam.parent_path() / "../../lib").lexically_normal());
    }
  }
  return trees;
}

std::optional<SourceFile> SourceFinder::search_trees(const std::vector<std::string>& trees,
                                                     const Function& function, const std::string& path) {
  for (const std::string& tree : trees) {
    SourceTree& listed = trees_.try_emplace(tree, tree).first->second;
    if (auto file = listed.find(path, function.runtime == RuntimeKind::java)) return file;
  }
  return std::nullopt;
}

}  // namespace hotline
