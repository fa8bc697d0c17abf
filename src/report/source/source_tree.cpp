#include "report/source/source_tree.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/file_time.h"
#include "base/files.h"
#include "base/text.h"
#include "report/source/zip_file.h"

namespace hotline {
namespace {

std::string reopening_path(const UniqueFd& fd) { return fmt::format("/proc/self/fd/{}", fd.get()); }

std::vector<std::string> parts_from_end(const std::string& path) {
  std::vector<std::string> parts = absl::StrSplit(path, '/', absl::SkipEmpty());
  std::erase_if(parts, [](const std::string& part) { return part == "." || part == ".."; });
  std::ranges::reverse(parts);
  return parts;
}

}  // namespace

std::optional<SourceFile> read_source(const RootDirectory& root, const std::string& path,
                                      std::string shown_as) {
  const UniqueFd fd = root.open_regular(path);
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0 || static_cast<size_t>(status.st_size) > SourceFile::kMaxSize) {
    return std::nullopt;
  }
  std::error_code error;
  const std::string real_path = std::filesystem::read_symlink(reopening_path(fd), error);
  std::optional<std::string> bytes = read_to_end(fd.get(), SourceFile::kMaxSize);
  if (!bytes || !(has_source_extension(real_path) || is_source_without_extension(real_path, *bytes))) {
    return std::nullopt;
  }
  return SourceFile(std::move(shown_as), std::move(*bytes), to_nanoseconds(status.st_mtim));
}

SourceTree::SourceTree(std::string path, size_t most_entries)
    : path_(std::move(path)), most_entries_(most_entries), directory_(path_) {}
SourceTree::~SourceTree() = default;

void SourceTree::list_directory() {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::recursive_directory_iterator entry(path_, fs::directory_options::skip_permission_denied, error);
  for (size_t seen = 0; !error && entry != fs::end(entry) && seen < most_entries_; ++seen) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (name == "src.zip" || name.ends_with("-sources.jar")) {
      archives_.push_back(std::make_unique<SourceTree>(entry->path(), 0));
    } else if (std::error_code gone; !entry->is_directory(gone)) {
      paths_by_name_.emplace(name, entry->path().native().substr(path_.size() + !path_.ends_with('/')));
    }
    entry.increment(error);
  }
}

std::optional<std::string> SourceTree::best_match(const std::string& wanted, bool whole_path) const {
  const std::vector<std::string> goal = parts_from_end(wanted);
  std::optional<std::string> best;
  std::pair<size_t, bool> best_score;
  const auto [first, last] = paths_by_name_.equal_range(std::string(base_name(wanted)));
  for (auto candidate = first; candidate != last; ++candidate) {
    const std::vector<std::string> parts = parts_from_end(candidate->second);
    const size_t common = std::ranges::mismatch(goal, parts).in1 - goal.begin();
    if (common < std::min(goal.size(), parts.size()) && (whole_path || common < 2)) continue;
    const std::pair score(common, common == parts.size());
    if (score == best_score) best.reset();
    if (score > best_score) std::tie(best, best_score) = std::tie(candidate->second, score);
  }
  return best;
}

std::optional<SourceFile> SourceTree::read(const std::string& entry) const {
  if (!zip_) return read_source(directory_, entry, std::filesystem::path(path_) / entry);
  std::optional<std::string> bytes = zip_->read(entry, SourceFile::kMaxSize);
  if (!bytes) return std::nullopt;
  return SourceFile(fmt::format("{}!/{}", path_, entry), std::move(*bytes), 0);
}

std::optional<SourceFile> SourceTree::find(const std::string& wanted, bool whole_path, const Fits& fits) {
  if (!std::exchange(listed_, true)) {
    if (directory_.is_open()) {
      list_directory();
    } else {
      std::error_code error;
      const UniqueFd fd = RootDirectory("/").open_regular(std::filesystem::absolute(path_, error));
      zip_ = std::make_unique<ZipFile>(reopening_path(fd), has_source_extension);
      for (const auto& entry : zip_->entries()) paths_by_name_.emplace(base_name(entry.first), entry.first);
    }
  }
  if (const std::optional<std::string> match = best_match(wanted, whole_path)) {
    if (std::optional<SourceFile> file = read(*match); file && fits(*file)) return file;
  }
  for (const auto& archive : archives_) {
    if (std::optional<SourceFile> found = archive->find(wanted, whole_path, fits)) return found;
  }
  return std::nullopt;
}

}  // namespace hotline
