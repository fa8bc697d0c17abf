#include "support/cgroup.h"

#include <fstream>

namespace hotline::testing {

Cgroup::Cgroup() {
  for (const std::string tree : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
    std::string path = tree + "/hotline-test-XXXXXX";
    if (access((tree + "/cgroup.controllers").c_str(), F_OK) == 0 && mkdtemp(path.data()) != nullptr)
      path_ = path;
  }
}

Cgroup::~Cgroup() {
  if (path_.empty()) return;
  std::ofstream(path_ + "/cgroup.kill") << 1;
  eventually([&] { return rmdir(path_.c_str()) == 0; });
}

RunOptions Cgroup::enter(RunOptions options) const {
  options.before_exec = [procs = path_ + "/cgroup.procs"] { std::ofstream(procs) << 0; };
  return options;
}

}  // namespace hotline::testing
