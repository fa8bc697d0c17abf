#pragma once

#include <map>
#include <memory>

#include "report/filter.h"
#include "report/source/source_tree.h"

namespace hotline {

struct SourceOptions {
  std::vector<std::string> trees;  // --source: directories, zip files and jars.
  // Also go where the profile points: its paths, what lies beside its runtimes, and the places around us.
  bool follow_profile = true;
};

// "java.util.HashMap$Node.get(int)" and "HashMap.java" give "java/util/HashMap.java".
std::string java_source_path(std::string name, const std::string& file);

// Where a file may lie whose path only its runtime knows the meaning of. See SourceTraits::places.
std::vector<std::string> places_of_source(const Profile& profile, const Function& function,
                                          const std::string& path, const std::vector<std::string>& homes);

class SourceFinder {
 public:
  // Throws if one of the trees does not exist.
  SourceFinder(const Selection& selection, const SourceOptions& options);

  // The text of `file`, which holds lines of `function`; null if it is nowhere. Lasts as long as we do.
  const SourceFile* find(FunctionId function, StringId file);
  // "the recording" or "the binary" if the file changed after that, so that its lines may have moved.
  // Otherwise empty.
  std::string_view newer_than(const SourceFile& file, FunctionId function) const;

 private:
  std::string_view newer_than(const SourceFile& file, const Function& function) const;
  std::optional<SourceFile> search(const Function& function, const std::string& path);
  std::optional<SourceFile> where_built(const Function& function, const std::string& path) const;
  std::vector<std::string> trees_beside(const Function& function) const;
  std::optional<SourceFile> search_trees(const std::vector<std::string>& trees, const Function& function,
                                         const std::string& path);

  const Profile& profile_;
  SourceOptions options_;
  Nanoseconds recorded_by_;         // Since the epoch; 0 if unknown.
  std::vector<std::string> homes_;  // The current directory, and the profile's.
  RootDirectory root_{"/"};
  std::map<std::string, SourceTree> trees_;
  std::map<std::string, std::optional<SourceFile>> files_;
};

}  // namespace hotline
