#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "report/own/rules/all_rules.h"

namespace hotline {

// What the runtimes' rules say of each function of a profile.
struct Provenances {
  struct Entry {
    Provenance provenance{};
    bool is_named = false;  // It is code of some language: no stub, built-in function or bracketed frame.
    StringId file{};        // Its own, or else that of its lines.
    uint32_t package = 0;   // An index into `packages`.
  };
  struct Package {
    std::string name;  // A folder, a binary, a jar, or a maker such as "org.apache.maven".
    bool is_maker = false;
    bool is_program = false;  // A process was started from it.
  };

  const Entry& operator[](FunctionId id) const { return functions[index_of(id)]; }

  std::vector<Entry> functions;
  std::vector<Package> packages;  // The first is none.
};

Provenances find_provenances(const Profile& profile);

// The part of a path before its last slash; empty if it has none.
inline std::string_view folder_of(std::string_view path) {
  return path.substr(0, std::max<size_t>(path.rfind('/') + 1, 1) - 1);
}

}  // namespace hotline
