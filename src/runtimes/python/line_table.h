#pragma once

#include <vector>

#include "base/bytes.h"

namespace hotline::python {

// The line of each unit of a function's bytecode, from its co_linetable.
class LineTable {
 public:
  LineTable() = default;
  // `table` may be cut short, and then serves the units that it reaches.
  LineTable(int minor, Bytes table, uint32_t first_line);

  // 0 for an instruction that the compiler gave none. Those that start a function have its first line.
  uint32_t line_at(uint32_t unit) const;
  size_t size() const { return runs_.size(); }

 private:
  struct Run {
    uint32_t end;  // In units.
    uint32_t line;
  };

  void read_pairs(Bytes table, uint32_t line);
  void read_locations(Bytes table, uint32_t line);
  void add(uint32_t units, uint32_t line);

  std::vector<Run> runs_;
};

}  // namespace hotline::python
