#pragma once

#include "binary/dwarf/unit.h"

namespace hotline::dwarf {

// What is said of a function or a type, gathered along the chain from a copy to its definition and on
// to its declaration.
struct Declaration {
  explicit Declaration(Die die);

  Die last;  // The end of the chain, which lies in the scope that the name belongs to.
  std::string_view name;
  std::string_view linkage_name;
  bool is_external = false;
  Unit* file_unit = nullptr;  // Whose line table `file` counts in; null if there is no file.
  uint64_t file = 0;
  uint32_t line = 0;
};

}  // namespace hotline::dwarf
