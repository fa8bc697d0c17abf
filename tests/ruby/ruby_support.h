#pragma once

#include <gmock/gmock.h>

#include "support/arguments.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {

// Debian's for "3.1", and otherwise that of `./dev runtimes`. Empty if it is not there.
std::string ruby_program(const std::string& version);

struct RubyRun {
  Arguments ruby_options;
  Arguments record_options;
  bool ordinary_user = false;
  bool is_recorder_late = false;  // It is stopped until the script has ended.
};

// For one version, with copies of the workloads that an ordinary user can read.
class RubyTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  // Attaches before the script begins and leaves before its process ends, so nothing races. `out` is the
  // script's, and `err` the recorder's.
  Result record(const Arguments& script, const RubyRun& how = {}) const;
  // Makes `ruby` load a copy of its library, and gives that copy's path.
  std::string copy_library();

  std::string profile() const { return scratch.path("profile.hotline"); }
  Stacks stacks(const Arguments& options = {}) const {
    return Stacks(profile(), Arguments{"--by", "line"} + options);
  }

  Scratch scratch;
  std::string ruby = ruby_program(GetParam());
};

class EachRuby : public RubyTest {};
class OldestAndNewestRuby : public RubyTest {};

// "file.rb:N\)" of a marked line of a workload, as a pattern for stacks().
std::string ruby_line(const std::string& file, const std::string& marker);

}  // namespace hotline::testing
