#pragma once

#include <string>
#include <vector>

namespace hotline::count {

// What an agent knows of `count --only`: pieces of text, one of which is in each name that is wanted. It has
// no regular expressions, so it counts more than that, and `hotline count` drops the rest.
class Hints {
 public:
  Hints() = default;
  explicit Hints(const std::string& results_folder);

  bool allow_all() const { return pieces_.empty(); }
  bool allow(std::string name) const;

 private:
  std::vector<std::string> pieces_;
};

}  // namespace hotline::count
