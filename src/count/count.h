#pragma once

#include <string>
#include <vector>

namespace hotline {

struct CountOptions {
  std::vector<std::string> command;
  std::string output;
  std::vector<std::string> only;
  bool as_root = false;
};

// Runs the command with the counting agents, writes a recording of what they count, and gives the command's
// exit status.
int count_command(const CountOptions& options);

}  // namespace hotline
