#pragma once

#include <functional>
#include <string>
#include <vector>

#include "binary/elf_file.h"

namespace hotline {

// Opens a regular file as the binary's own process would see it, or gives nothing.
using FileOpener = std::function<std::optional<MappedFile>(const std::string& path)>;

// Where distributions install the debug file of that build; empty if it is no build id.
std::string debug_path_of(const std::string& build_id);

// Finds the files that hold a binary's debug information. The binary is not trusted: a path that it
// names is opened only through the FileOpener, and a file counts only if its identity matches.
class DebugFiles {
 public:
  using File = std::shared_ptr<const ElfFile>;

  // Without an opener, paths are this machine's.
  explicit DebugFiles(FileOpener opener = {}, bool waits_for_downloads = true)
      : opener_(std::move(opener)), waits_for_downloads_(waits_for_downloads) {}

  // Each gives null if there is no such file.
  // The separate debug file: by build id, by .gnu_debuglink, and then from $DEBUGINFOD_URLS.
  File debug_file_of(const ElfFile& binary);
  // The file into which dwz moved what `debug_file` shares with others.
  File supplement_of(const ElfFile& debug_file);
  // The ELF file at `path`, whose identity the caller must check.
  File open(const std::string& path);
  // The folder that `file` really lies in, with a final slash.
  std::string folder_of(const ElfFile& file) const;

  // The build id of a file that was not found, and that we did not wait for although a server may have it.
  const std::string& wanted_download() const { return wanted_download_; }

  // Things that a user could put right.
  const std::vector<std::string>& notes() const { return notes_; }
  void note(std::string message);

 private:
  using Check = std::function<bool(const ElfFile&)>;

  File parse(std::optional<MappedFile> file, const std::string& path);
  File find(const ElfFile& owner, const std::string& build_id, const std::vector<std::string>& paths,
            const Check& belongs);

  FileOpener opener_;
  bool waits_for_downloads_;
  std::string wanted_download_;
  std::vector<std::string> notes_;
};

// Never waits for a download.
inline std::shared_ptr<const ElfFile> find_debug_file(const ElfFile& binary, FileOpener opener = {}) {
  return DebugFiles(std::move(opener), /*waits_for_downloads=*/false).debug_file_of(binary);
}

}  // namespace hotline
