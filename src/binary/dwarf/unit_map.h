#pragma once

#include "binary/dwarf/unit.h"
#include "binary/range_map.h"

namespace hotline::dwarf {

// Which unit describes each address.
class UnitMap {
 public:
  // What lies below `code_start` is code that the linker discarded.
  UnitMap(File& file, uint64_t code_start) : file_(file), code_start_(code_start) {}

  // The unit's offset. After an exception, it goes on with what could be read.
  std::optional<uint64_t> find(uint64_t address);

 private:
  void read_address_table();
  void read_unlisted_units();
  void add(uint64_t unit_offset, AddressRange range);

  File& file_;
  uint64_t code_start_;
  bool has_read_table_ = false;
  bool has_read_units_ = false;
  std::vector<uint64_t> offsets_;  // By index in the map.
  std::vector<RangeMap::Range> ranges_;
  size_t ranges_in_map_ = 0;
  RangeMap map_;
};

}  // namespace hotline::dwarf
