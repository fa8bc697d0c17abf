#pragma once

#include <sys/types.h>

#include <string>

#include "base/unique_fd.h"

namespace hotline {

// The cgroup that has a path now. A service that restarts gets a new one under the same path.
class CgroupPath {
 public:
  // Throws if there is none.
  explicit CgroupPath(std::string path);

  int fd() const { return directory_.get(); }
  // Readable when follow() may have news.
  int wake_descriptor() const { return creations_.get(); }
  // Whether the path has come to name another cgroup, which fd() then is.
  bool follow();

 private:
  void take(UniqueFd directory);

  std::string path_;
  UniqueFd directory_;
  UniqueFd creations_;
};

}  // namespace hotline
