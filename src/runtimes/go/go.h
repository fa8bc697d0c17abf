#pragma once

#include "runtimes/kit/traits.h"

namespace hotline::go {

RuntimeRules rules();
// See SourceTraits::places.
std::vector<std::string> places_of(const std::string& path, const std::string& origin,
                                   const std::vector<std::string>& homes);

}  // namespace hotline::go
