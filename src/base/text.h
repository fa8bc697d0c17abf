#pragma once

#include <string>
#include <string_view>

namespace hotline {

// `text` as valid UTF-8 that cannot steer a terminal: control characters and stray bytes become \xNN.
std::string printable(std::string_view text);

// The part of a path after its last slash.
inline std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// One line of our own on standard error, made printable.
void say(std::string_view message);

}  // namespace hotline
