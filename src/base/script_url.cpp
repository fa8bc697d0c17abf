#include "base/script_url.h"

#include "base/encoding.h"

namespace hotline {

std::string path_of_script(std::string_view name) {
  constexpr std::string_view kScheme = "file://";
  if (!name.starts_with(kScheme)) return std::string(name);
  return percent_decoded(name.substr(0, name.find_first_of("?#")).substr(kScheme.size()));
}

}  // namespace hotline
