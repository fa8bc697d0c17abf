#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "binary/dwarf/abbreviations.h"

namespace hotline::dwarf {

// Where a unit's namespaces, types and functions start and end. DWARF does not link an entry to its parent.
class NameScopes {
 public:
  // Takes every entry below the root, in order.
  void add(uint64_t offset, const Abbreviation& abbreviation, size_t depth) {
    while (open_.back().depth >= depth) close(offset);
    if (abbreviation.has_scoped_name) add_named(offset, abbreviation, depth);
  }

  // The offset of the innermost scope around the namespace, type or function at `offset`.
  std::optional<uint64_t> around(uint64_t offset) const;

 private:
  struct Scope {
    uint64_t offset = 0;
    uint64_t end = UINT64_MAX;
    uint32_t parent = 0;
  };
  struct Open {
    size_t depth = 0;
    uint32_t index = 0;
    bool holds_names = false;
  };

  void add_named(uint64_t offset, const Abbreviation& abbreviation, size_t depth);
  void close(uint64_t end);

  // Each starts with the unit itself.
  std::vector<Scope> scopes_ = std::vector<Scope>(1);
  std::vector<Open> open_ = std::vector<Open>(1);
};

}  // namespace hotline::dwarf
