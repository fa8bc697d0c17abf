#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/mapped_file.h"

namespace hotline {

// The file system as a target sees it. Every file that a target names is opened through here.
class RootDirectory {
 public:
  // `path` is "/" or /proc/PID/root. If it cannot be opened, neither can any file.
  explicit RootDirectory(const std::string& path);

  // Opens a regular file for reading. Links and ".." cannot leave the root, and a FIFO or a device is
  // never opened. Leaves the reason in errno when it gives nothing. Safe from any thread.
  UniqueFd open_regular(const std::string& path) const;
  std::optional<MappedFile> map(const std::string& path) const;
  // Up to `most` of the names in a folder, but for "." and "..".
  std::vector<std::string> list(const std::string& path, size_t most) const;

  bool is_open() const { return static_cast<bool>(fd_); }
  // Equal for two that show the same files.
  std::pair<uint64_t, uint64_t> identity() const { return identity_; }

 private:
  UniqueFd open_handle(const std::string& path) const;

  UniqueFd fd_;
  std::pair<uint64_t, uint64_t> identity_;
};

// As RootDirectory::map(), for one of the kernel's own links, such as /proc/PID/exe.
std::optional<MappedFile> map_proc_link(const std::string& path);

}  // namespace hotline
