#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "process/root_directory.h"
#include "report/source/source_file.h"

namespace hotline {

class ZipFile;

// Reads a regular file of bounded size that holds program text, under its real name too.
std::optional<SourceFile> read_source(const RootDirectory& root, const std::string& path,
                                      std::string shown_as);

// A directory, zip file or jar in which sources are found by how their paths end.
class SourceTree {
 public:
  using Fits = std::function<bool(const SourceFile&)>;

  // Looks at no more than `most_entries` of a directory.
  SourceTree(std::string path, size_t most_entries);
  SourceTree(const SourceTree&) = delete;
  SourceTree& operator=(const SourceTree&) = delete;
  ~SourceTree();

  // The file whose path ends most like `wanted`, if one stands out and `fits`. With `whole_path`, one of the
  // two paths must be the end of the other. Nothing outside the tree is read.
  std::optional<SourceFile> find(const std::string& wanted, bool whole_path, const Fits& fits);

 private:
  void list_directory();
  std::optional<SourceFile> read(const std::string& entry) const;
  std::optional<std::string> best_match(const std::string& wanted, bool whole_path) const;

  std::string path_;
  size_t most_entries_;
  RootDirectory directory_;
  std::unique_ptr<ZipFile> zip_;
  bool listed_ = false;
  std::multimap<std::string, std::string> paths_by_name_;
  std::vector<std::unique_ptr<SourceTree>> archives_;  // src.zip and *-sources.jar beneath a directory.
};

}  // namespace hotline
