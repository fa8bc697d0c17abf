#pragma once

#include "support/arguments.h"
#include "support/scratch.h"

namespace hotline::testing {

inline constexpr const char* kOldestNode = "nodejs-18";
inline constexpr const char* kNewestNode = "nodejs-26";

// Empty if that version is not installed.
std::string node_of(const std::string& version);

// A Node whose V8 is a copy, for a test to change.
struct NodeCopy {
  NodeCopy(const Scratch& scratch, const std::string& node);
  // Takes away one of the constants by which V8 describes itself, so that Hotline cannot read it.
  void hide_layout() const;

  std::string binary;  // The program, or its library.
  Arguments command;
};

}  // namespace hotline::testing
