#include "process/launch.h"

#include <unistd.h>

namespace hotline {

Launch make_launch(std::vector<std::string> arguments) {
  Launch launch{.arguments = std::move(arguments)};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const size_t equals = text.find('='); equals != std::string_view::npos) {
      launch.environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return launch;
}

}  // namespace hotline
