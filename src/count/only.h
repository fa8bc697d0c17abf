#pragma once

#include <deque>

#include "report/pattern.h"

namespace hotline::count {

// The functions that `--only` selects, as in a report. Without patterns, all.
class Only {
 public:
  explicit Only(const std::vector<std::string>& patterns);

  bool selects(const std::string& name) const;
  // The content of kHintsFile.
  std::string hints() const;

 private:
  std::vector<std::string> texts_;
  std::deque<Pattern> patterns_;
};

}  // namespace hotline::count
