#pragma once

#include "binary/dwarf/unit.h"
#include "binary/range_map.h"

namespace hotline::dwarf {

// Which function, and which inlined call within it, each address of a unit belongs to.
class FunctionIndex {
 public:
  static constexpr uint32_t kNotInlined = UINT32_MAX;

  // One copy of a function's code.
  struct Instance {
    Value origin;  // A reference to the entry that all copies of the function share.
    uint32_t caller = kNotInlined;
    uint32_t call_file = 0;
    uint32_t call_line = 0;
  };

  FunctionIndex() = default;
  // What lies below `code_start` is code that the linker discarded.
  FunctionIndex(Unit& unit, uint64_t code_start);

  // The innermost instance.
  std::optional<uint32_t> find(uint64_t address) const { return map_.find(address); }
  const Instance& operator[](uint32_t index) const { return instances_[index]; }
  size_t size() const { return instances_.size(); }

  // An address in a copy of the function `origin` that is not inlined.
  std::optional<uint64_t> address_of(Value origin) const;

 private:
  std::vector<Instance> instances_;
  std::map<std::pair<uint32_t, uint64_t>, uint64_t> addresses_;  // By the form and number of an origin.
  RangeMap map_;
};

}  // namespace hotline::dwarf
