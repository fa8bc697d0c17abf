#include "support/shared_data.h"

#include <absl/strings/str_split.h>

#include <fstream>

#include "base/error.h"
#include "support/paths.h"

namespace hotline::testing {

std::string shared_data(const std::string& relative) { return source_path("../shared/data/" + relative); }

std::vector<std::vector<std::string>> shared_table(const std::string& relative, bool has_heading) {
  std::vector<std::vector<std::string>> rows;
  std::ifstream file(shared_data(relative));
  for (std::string line; std::getline(file, line);) {
    if (!std::exchange(has_heading, false)) rows.push_back(absl::StrSplit(line, '\t'));
  }
  if (rows.empty()) fail("{} has no rows", relative);
  return rows;
}

}  // namespace hotline::testing
