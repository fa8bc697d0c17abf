#pragma once

#include <gmock/gmock.h>

#include "profile/profile.h"
#include "support/run.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {

// The folder that has bin/java and lib/; empty if that release is not installed. 17 is Debian's.
std::string jdk_home(int release);

// A JDK, a folder with the compiled workloads, and the recording that a test makes there.
class JdkTest : public ::testing::Test {
 protected:
  virtual int release() const { return 17; }
  void SetUp() override;

  std::string tool(const std::string& name) const { return jdk_home(release()) + "/bin/" + name; }
  // Compiles a workload, and gives the command that runs it.
  Arguments java(const std::string& workload, const Arguments& arguments, const Arguments& options = {});
  Arguments mixed();
  // As an ordinary user and on perf, unless `options` name another back end.
  Result record(const Arguments& command, Arguments options = {}, RunOptions how = {.ordinary_user = true});

  std::string recording() const { return scratch_.path("profile.hotline"); }
  Stacks stacks(const Arguments& options = {}) const { return Stacks(recording(), options); }
  Profile profile() const;
  std::vector<std::string> thread_names() const;

  Scratch scratch_;
};

class EachJdk : public JdkTest, public ::testing::WithParamInterface<int> {
 protected:
  int release() const override { return GetParam(); }
};

class NewestJdk : public JdkTest {
 protected:
  int release() const override { return 25; }
};

// For Stacks with `--by line`: a frame on the line of a workload that holds `marker`.
std::string at_line(const std::string& workload, const std::string& marker);

}  // namespace hotline::testing
