#pragma once

#include "binary/go/linked_data.h"

namespace hotline::go {

// What `go version -m` shows: see debug/buildinfo.
struct BuildInfo {
  // Throws an Error if `section`, which is .go.buildinfo, is damaged.
  static BuildInfo read(Bytes section, const LinkedData& data);

  std::string version;  // Such as "go1.22.5".
  // The main module, and those that were taken from folders of the user's.
  std::vector<std::string> own_modules;
};

}  // namespace hotline::go
