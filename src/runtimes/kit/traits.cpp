#include "runtimes/kit/traits.h"

#include <fmt/format.h>

namespace hotline {

std::string list_runtimes(const std::vector<RuntimeTraits>& runtimes, std::string_view last_joint,
                          const std::function<std::string_view(const RuntimeTraits&)>& name_of) {
  std::vector<std::string_view> names;
  for (const RuntimeTraits& traits : runtimes) {
    if (const std::string_view name = name_of(traits); !name.empty()) names.push_back(name);
  }
  if (names.size() < 2) return fmt::format("{}", fmt::join(names, ""));
  return fmt::format("{} {} {}", fmt::join(names.begin(), names.end() - 1, ", "), last_joint, names.back());
}

}  // namespace hotline
