#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>

#include "support/arguments.h"
#include "support/paths.h"
#include "support/scratch.h"
#include "support/stacks.h"

namespace hotline::testing {

// Debian's for "3.11", and otherwise that of `./dev runtimes`, with "t" for free-threaded. Empty if absent.
inline std::string python_program(const std::string& version) {
  if (version == "3.11") return find_program("/usr/bin/python3.11");
  return runtime_program(
      version.ends_with('t') ? "python-freethreading-" + version.substr(0, 4) : "python-" + version,
      "python");
}

class WithPython : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (python().empty()) GTEST_SKIP() << "Python " << GetParam() << " is absent; ./dev runtimes fetches it";
  }
  static std::string python() { return python_program(GetParam()); }
};

inline const auto kEveryPython =
    ::testing::Values("3.10", "3.11", "3.12", "3.13", "3.14", "3.15", "3.13t", "3.14t");

inline std::string python_test_name(const ::testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace(name, '.', '_');
  return name;
}

}  // namespace hotline::testing
