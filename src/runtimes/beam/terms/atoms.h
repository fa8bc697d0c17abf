#pragma once

#include <absl/container/node_hash_map.h>

#include "process/memory.h"
#include "runtimes/beam/terms/release.h"
#include "runtimes/beam/terms/terms.h"

namespace hotline::beam {

// The VM's atom table. An atom is never freed or changed, so it may be read at any time, once.
class Atoms {
 public:
  Atoms(const Release& release, Address segments)
      : text_is_binary_(release.atom_text_is_binary), segments_(segments) {}

  // UTF-8, lasting as long as this table. Null if `atom` is none, or cannot be read.
  const std::string* text(Term atom, const Memory& memory);
  bool is(Term atom, std::string_view wanted, const Memory& memory);

 private:
  std::optional<std::string> read(uint64_t index, const Memory& memory) const;

  bool text_is_binary_;
  Address segments_;
  absl::node_hash_map<Term, std::string> texts_;
};

}  // namespace hotline::beam
