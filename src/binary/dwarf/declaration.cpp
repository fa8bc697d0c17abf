#include "binary/dwarf/declaration.h"

#include <dwarf.h>

namespace hotline::dwarf {

Declaration::Declaration(Die die) {
  constexpr int kLongestChain = 16;
  for (int step = 0; die && step < kLongestChain; ++step) {
    last = die;
    const auto [own_name, linkage, old_linkage, external, decl_file, decl_line, origin, specification] =
        die.values(DW_AT_name, DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_external, DW_AT_decl_file,
                   DW_AT_decl_line, DW_AT_abstract_origin, DW_AT_specification);
    if (name.empty()) name = die.unit->text(own_name);
    if (linkage_name.empty()) linkage_name = die.unit->text(linkage ? linkage : old_linkage);
    is_external |= external.number != 0;
    if (line == 0) line = decl_line.number;
    if (file_unit == nullptr && decl_file) {
      file_unit = die.unit;
      file = decl_file.number;
    }
    die = die.unit->die(origin ? origin : specification);
  }
}

}  // namespace hotline::dwarf
