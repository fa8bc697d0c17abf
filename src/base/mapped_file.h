#pragma once

#include <sys/stat.h>

#include <string>

#include "base/bytes.h"
#include "base/unique_fd.h"

namespace hotline {

// A file's bytes. Small files and pipes are copied; large files are mapped privately, and read as
// zeros where someone cuts them short meanwhile.
class MappedFile {
 public:
  static constexpr uint64_t kMaxPipeSize = uint64_t{4} << 30;

  // For a path that the user gave; "-" is standard input. A target's files come from RootDirectory.
  static MappedFile open(const std::string& path);
  static MappedFile from_bytes(std::string bytes);
  MappedFile(UniqueFd fd, const std::string& name_for_errors);
  MappedFile(MappedFile&& other) noexcept;
  MappedFile& operator=(MappedFile&& other) noexcept;
  ~MappedFile();

  Bytes bytes() const { return mapped_.empty() ? as_bytes(copy_) : mapped_; }
  // All zero for from_bytes().
  const struct stat& status() const { return status_; }
  // Whether bytes() may no longer be what they were, because the file was rewritten in place.
  bool changed() const;
  // Gives back the memory behind the first `size` bytes; reading them again is only slower.
  void release_prefix(size_t size) const;

 private:
  MappedFile() = default;

  UniqueFd fd_;
  struct stat status_ {};
  Bytes mapped_;
  std::string copy_;
};

}  // namespace hotline
