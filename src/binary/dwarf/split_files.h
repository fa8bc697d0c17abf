#pragma once

#include "binary/debug_files.h"
#include "binary/dwarf/unit.h"

namespace hotline::dwarf {

// Finds the units that -gsplit-dwarf left outside a binary: in its .dwp package, or each in a .dwo file.
class SplitFiles {
 public:
  SplitFiles(const ElfFile& binary, DebugFiles& debug_files) : binary_(binary), debug_files_(debug_files) {}

  // Null if there is none with the skeleton's id.
  Unit* complete(const Unit& skeleton);

 private:
  void open_package();
  std::optional<Sections> slice_package(uint64_t id) const;
  Unit* adopt(Sections sections, const Unit& skeleton);

  const ElfFile& binary_;
  DebugFiles& debug_files_;
  bool has_sought_package_ = false;
  bool has_noted_missing_ = false;
  Sections package_;
  SectionContent package_index_;
  std::vector<std::unique_ptr<File>> files_;
};

}  // namespace hotline::dwarf
