#pragma once

#include <string>
#include <vector>

#include "profile/recording.h"

namespace hotline {

struct OpenOptions {
  std::string event;  // Which of a file's several events or sample types; empty for its default.
};

// Reads files of any supported format, known by content, and merges them if there are several.
// Throws when there is nothing to show; with `damage` set, show the profile, say it, and exit with 1.
ReadResult open_profiles(const std::vector<std::string>& paths, const OpenOptions& options = {});

}  // namespace hotline
