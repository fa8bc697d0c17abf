#include "report/source/source_finder.h"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/file_time.h"
#include "base/text.h"
#include "report/own/rules/all_rules.h"
#include "runtimes/all_traits.h"

namespace hotline {
namespace {

using Path = std::filesystem::path;

constexpr size_t kMostPlacesOfAKind = 8;

const SourceTraits& source_traits(const Function& function) { return traits_of(function.runtime).source; }

std::set<Path> modules_named(const Profile& profile, std::string_view name) {
  std::set<Path> paths;
  for (const Module& module : profile.modules) {
    const std::string& path = profile[module.path];
    if (base_name(path) == name && paths.size() < kMostPlacesOfAKind) paths.insert(path);
  }
  return paths;
}

// Whether a Java file is of the package that `path` says. Many packages have a class of the same name.
bool is_in_package(const SourceFile& file, const std::string& path) {
  static const RE2 declaration(R"(^\s*package\s+([\pL\pN_$.]+)\s*;)");
  std::string package;
  for (uint32_t line = 1; line <= file.line_count(); ++line) {
    if (RE2::PartialMatch(file.line(line), declaration, &package)) break;
  }
  std::ranges::replace(package, '.', '/');
  return Path(path).parent_path() == package;
}

bool fits(const SourceFile& file, const Function& function, const std::string& path) {
  const bool is_java =
      source_traits(function).lies_in_packages && path.ends_with(".java") && !path.starts_with('/');
  return !is_java || is_in_package(file, path);
}

// 0 for what is no regular file.
Nanoseconds date_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? to_nanoseconds(status.st_mtim) : 0;
}

// A profile without a date is no younger than its files.
Nanoseconds end_of_recording(const Selection& selection) {
  if (selection.profile.header.start != 0) return selection.profile.header.start + selection.profile.duration;
  Nanoseconds latest = 0;
  for (const std::string& path : selection.files) latest = std::max(latest, date_of(path));
  return latest;
}

}  // namespace

std::string java_source_path(std::string name, const std::string& file) {
  name = name.substr(0, name.find('('));
  for (int part = 0; part < 2; ++part) name.erase(name.rfind('.') == std::string::npos ? 0 : name.rfind('.'));
  std::ranges::replace(name, '.', '/');
  return name.empty() ? file : name + "/" + file;
}

// Native code may be the C of another runtime's package, or that runtime's own in an import.
std::vector<std::string> places_of_source(const Profile& profile, const Function& function,
                                          const std::string& path, const std::vector<std::string>& homes) {
  std::vector<std::string> all;
  for (const RuntimeTraits& traits : all_traits()) {
    const bool is_its = traits.kind == function.runtime ||
                        (function.runtime <= RuntimeKind::native && is_compiled_ahead(traits.kind));
    if (is_its && traits.source.places != nullptr)
      std::ranges::move(traits.source.places(path, profile[function.origin], homes), std::back_inserter(all));
  }
  return all;
}

SourceFinder::SourceFinder(const Selection& selection, const SourceOptions& options)
    : profile_(selection.profile), options_(options), recorded_by_(end_of_recording(selection)) {
  std::error_code removed;
  homes_.push_back(std::filesystem::current_path(removed));
  if (!selection.files.empty()) {
    const std::string home = (Path(homes_[0]) / selection.files[0]).lexically_normal().parent_path();
    if (home != homes_[0]) homes_.push_back(home);
  }
  for (const std::string& tree : options.trees) {
    if (access(tree.c_str(), R_OK) != 0) fail_errno("cannot read --source {}", tree);
  }
}

const SourceFile* SourceFinder::find(FunctionId id, StringId file) {
  const Function& function = profile_[id];
  std::string path = profile_[file];
  if (path.empty() || path.size() > PATH_MAX || path.find('\0') != std::string::npos) return nullptr;
  if (source_traits(function).lies_in_packages && path.find('/') == std::string::npos) {
    path = java_source_path(profile_[function.name], path);
  }
  const auto [entry, is_new] = files_.try_emplace(path);
  if (is_new) entry->second = search(function, path);
  return entry->second ? &*entry->second : nullptr;
}

std::string_view SourceFinder::newer_than(const SourceFile& file, FunctionId function) const {
  return newer_than(file, profile_[function]);
}

std::string_view SourceFinder::newer_than(const SourceFile& file, const Function& function) const {
  if (recorded_by_ != 0 && file.modified() > recorded_by_) return "the recording";
  // It was edited, and the program not built again. A copy elsewhere has a date that says nothing.
  const bool is_where_built =
      is_compiled_ahead(function.runtime) && file.path() == Path(profile_[function.file]).lexically_normal();
  const Nanoseconds built = is_where_built ? date_of(profile_[profile_[function.module].path]) : 0;
  return built != 0 && file.modified() > built ? "the binary" : "";
}

std::optional<SourceFile> SourceFinder::search(const Function& function, const std::string& path) {
  std::optional<SourceFile> built = options_.follow_profile ? where_built(function, path) : std::nullopt;
  if (built && path.starts_with('/') && newer_than(*built, function).empty()) return built;
  if (std::optional<SourceFile> given = search_trees(options_.trees, function, path)) return given;
  if (built || !options_.follow_profile) return built;
  return search_trees(trees_beside(function), function, path);
}

std::optional<SourceFile> SourceFinder::where_built(const Function& function, const std::string& path) const {
  std::vector<std::string_view> folders = source_traits(function).folders;
  folders.insert(folders.begin(), ".");
  for (const std::string& home : homes_) {
    for (const std::string_view folder : folders) {
      const Path whole = Path(home) / folder / path;
      std::optional<SourceFile> file = read_source(root_, whole, whole.lexically_normal());
      if (file && fits(*file, function, path)) return file;
    }
  }
  for (const std::string& place : places_of_source(profile_, function, path, homes_)) {
    if (std::optional<SourceFile> file = read_source(root_, place, place)) return file;
  }
  return std::nullopt;
}

// For the runtimes that know only the end of a file's path.
std::vector<std::string> SourceFinder::trees_beside(const Function& function) const {
  const SourceTraits& traits = source_traits(function);
  std::vector<std::string> trees;
  if (traits.trees.empty()) return trees;
  for (const Process& process : profile_.processes) {
    const std::string& jar = profile_[process.program];
    if (traits.lies_in_packages && jar.ends_with(".jar") && trees.size() < kMostPlacesOfAKind)
      trees.push_back(jar.substr(0, jar.size() - 4) + "-sources.jar");
  }
  for (const auto& [binary, path] : traits.trees) {
    for (const Path& module : modules_named(profile_, binary))
      trees.push_back((module.parent_path() / path).lexically_normal());
  }
  trees.insert(trees.end(), homes_.begin(), homes_.end());
  return trees;
}

std::optional<SourceFile> SourceFinder::search_trees(const std::vector<std::string>& trees,
                                                     const Function& function, const std::string& path) {
  for (const std::string& tree : trees) {
    // Nobody asked us to search the current directory, and it may be a whole disk.
    const bool is_given = std::ranges::count(options_.trees, tree) > 0;
    SourceTree& listed = trees_.try_emplace(tree, tree, is_given ? 500'000 : 20'000).first->second;
    const bool whole_path = source_traits(function).lies_in_packages || !is_given;
    const auto is_right = [&](const SourceFile& file) { return fits(file, function, path); };
    if (auto file = listed.find(path, whole_path, is_right)) return file;
  }
  return std::nullopt;
}

}  // namespace hotline
