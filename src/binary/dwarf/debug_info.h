#pragma once

#include <absl/container/flat_hash_map.h>

#include "binary/dwarf/cpp_names.h"
#include "binary/dwarf/function_index.h"
#include "binary/dwarf/line_table.h"
#include "binary/dwarf/split_files.h"
#include "binary/dwarf/unit_map.h"
#include "profile/site.h"

namespace hotline::dwarf {

// What a binary's DWARF says of its addresses. A unit is indexed when an address first falls in it.
class DebugInfo {
 public:
  // The name of the symbol that covers an address, or nothing.
  using SymbolNamer = std::function<std::string(ElfAddress)>;

  // `holder` is the binary or its debug file. Throws if its sections cannot be read.
  DebugInfo(const ElfFile& binary, const std::shared_ptr<const ElfFile>& holder, DebugFiles& debug_files,
            SymbolNamer symbol_name);

  // A frame's function is null where only its line is known.
  std::vector<SiteFrames> lookup(std::span<const ElfAddress> addresses);

  // The first sign of damage, which cost the addresses of its unit their frames.
  const std::string& damage() const { return damage_; }

 private:
  using Function = std::shared_ptr<const SiteFunction>;

  struct UnitIndex {
    Unit* entries = nullptr;  // The split unit, if there is one.
    std::unique_ptr<LineTable> lines;
    FunctionIndex instances;
    std::vector<Function> functions;  // Of each instance, once asked for.
    std::string damage;
  };

  UnitIndex* open_unit(uint64_t address, std::vector<UnitIndex*>& unindexed);
  void index_units(const std::vector<UnitIndex*>& units) const;
  LineTable& files_of(const Unit& unit);
  SiteFrames frames_at(UnitIndex& unit, uint64_t address);
  const Function& function_of(UnitIndex& unit, uint32_t instance);
  Function describe(const UnitIndex& unit, Value origin, const Die& die);
  // A function that lacks only its name.
  SiteFunction place_of(const UnitIndex& unit, Declaration declared);
  std::string name_of(const UnitIndex& unit, Value origin, const Declaration& declared);

  uint64_t code_start_;
  SymbolNamer symbol_name_;
  std::unique_ptr<File> supplement_;
  File file_;
  UnitMap unit_map_;
  SplitFiles split_files_;
  absl::flat_hash_map<uint64_t, std::unique_ptr<UnitIndex>> units_;
  // By file, offset and build directory: dwz makes thousands of small units that share a few.
  std::map<std::tuple<const File*, uint64_t, std::string_view>, LineTable> file_lists_;
  Spellings spellings_;
  absl::flat_hash_map<std::pair<const Unit*, uint64_t>, Function> functions_;
  absl::flat_hash_map<const char*, Function> by_mangled_name_;  // By where the name is stored.
  std::string damage_;
};

}  // namespace hotline::dwarf
