#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "base/unique_fd.h"

namespace hotline::count {

// A new file that a counted process can read, whichever user it has become.
inline void write_for_all(const std::string& path, const std::string& content) {
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file || fchmod(file.get(), 0644) != 0) fail_errno("cannot create {}", path);
  write_all(file.get(), content, path);
}

}  // namespace hotline::count
