#pragma once

#include <gtest/gtest.h>

#include "support/arguments.h"
#include "support/run.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {

inline constexpr int kDebianOtp = 25;

// One release of Erlang/OTP, and a folder to run its workloads in.
class OtpTest : public ::testing::Test {
 protected:
  // Skips the test if the release is not installed.
  void use_release(int release);

  // Copies a file of tests/beam/programs, and compiles it if it is a module.
  void prepare(const std::string& file) const;
  void prepare_callers() const;

  std::string program(const std::string& name) const { return prefix_ + "/bin/" + name; }
  Arguments erl(const Arguments& arguments) const;
  // Spends `milliseconds` of CPU time in each workload of callers.erl.
  Arguments callers(int milliseconds, const Arguments& workloads, const Arguments& flags = {}) const;

  // Records into profile(), and expects the command to succeed.
  Result record(const Arguments& options, const Arguments& command = {}) const;
  std::string profile() const { return scratch_.path("profile.hotline"); }
  Stacks stacks_of(const std::string& task, const Arguments& options = {}) const;

  // Makes erl() run a copy of the emulator, whose path this returns.
  std::string use_copy_of_emulator();

  Scratch scratch_;
  RunOptions options_{.directory = scratch_.path(), .environment = {{"HOME", scratch_.path()}}};

 private:
  std::string prefix_;
  std::string erl_;
};

class EachRelease : public OtpTest, public ::testing::WithParamInterface<int> {
 protected:
  void SetUp() override { use_release(GetParam()); }
};

class OnDebian : public OtpTest {
 protected:
  void SetUp() override { use_release(kDebianOtp); }
};

bool yama_forbids_attaching();

// A pattern for stacks that are outer/1, middle/1, `frames`, and then no other Erlang function.
std::string under_middle(const std::string& frames);

}  // namespace hotline::testing
