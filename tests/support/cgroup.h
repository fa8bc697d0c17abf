#pragma once

#include "support/run.h"

namespace hotline::testing {

// A cgroup of the test's own making. It ends whatever is left in it.
class Cgroup {
 public:
  Cgroup();
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  ~Cgroup();

  // Empty without root, or without a cgroup2 tree that can be written.
  const std::string& path() const { return path_; }
  // `options`, for a child that runs in here.
  RunOptions enter(RunOptions options = {}) const;

 private:
  std::string path_;
};

}  // namespace hotline::testing
