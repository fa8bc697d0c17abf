#pragma once

#include <map>
#include <string>
#include <vector>

namespace hotline {

// A command that is about to be started.
struct Launch {
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;
};

// `arguments` with our own environment.
Launch make_launch(std::vector<std::string> arguments);

}  // namespace hotline
