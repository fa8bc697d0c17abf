#pragma once

#include <map>

#include "support/run.h"
#include "support/scratch.h"

namespace hotline::testing {

inline constexpr const char* kPlacesSource = "tests/symbols/programs/places.cpp";

// A build of programs/places.cpp, and the addresses that it reports.
class Places {
 public:
  Places(const Scratch& scratch, const Arguments& flags = {}, const std::string& compiler = "g++",
         const std::string& name = "places");

  const std::string& path() const { return path_; }
  const std::string& address(const std::string& label) const { return addresses_.at(label); }
  Result symbolize(const std::string& label, const RunOptions& options = {}) const;

  // What `symbolize` prints for the label "inlined" when all debug information is at hand.
  static std::string inlined_answer();
  // A name, and the line of the source that holds `marker`.
  static std::string frame(const std::string& name, const std::string& marker);

 private:
  std::string path_;
  std::map<std::string, std::string> addresses_;
};

}  // namespace hotline::testing
