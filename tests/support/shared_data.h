#pragma once

#include <unistd.h>

#include <string>
#include <vector>

// Other projects' files, which lie beside the repository in ../shared/data.

namespace hotline::testing {

std::string shared_data(const std::string& relative);
#define SKIP_WITHOUT_SHARED_DATA()                                    \
  if (access(::hotline::testing::shared_data("").c_str(), F_OK) != 0) \
  GTEST_SKIP() << "../shared/data is absent"

// The rows of a file of tab-separated values, without its heading. Throws if there are none.
std::vector<std::vector<std::string>> shared_table(const std::string& relative, bool has_heading = true);

}  // namespace hotline::testing
