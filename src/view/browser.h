#pragma once

#include <string>

namespace hotline {

// Hands a file to $BROWSER, or else to xdg-open. False if that is missing or fails at once, and under sudo,
// where the browser would run as root.
bool open_in_browser(const std::string& path);

}  // namespace hotline
