#pragma once

#include <iosfwd>

#include "support/run.h"

namespace hotline::testing {

// A profile's folded stacks, as a user would export them. Patterns are regular expressions, searched
// for in "root;...;leaf".
class Stacks {
 public:
  // `options` go to `hotline export`, such as {"--by", "line"}.
  explicit Stacks(const std::string& profile, const Arguments& options = {});

  int64_t total() const;
  int64_t count(const std::string& pattern) const;
  // In percent of total(); not a number if there are no samples.
  double share(const std::string& pattern) const;
  double complete_share() const { return 100 - share(R"(^\[truncated)"); }
  Stacks matching(const std::string& pattern) const;

  const std::vector<std::pair<std::string, int64_t>>& lines() const { return lines_; }

 private:
  Stacks() = default;

  std::vector<std::pair<std::string, int64_t>> lines_;  // Heaviest first.
};

// The heaviest stacks, for a failed assertion.
std::ostream& operator<<(std::ostream& out, const Stacks& stacks);

}  // namespace hotline::testing
