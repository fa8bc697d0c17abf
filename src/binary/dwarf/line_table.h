#pragma once

#include <string>

#include "binary/dwarf/unit.h"
#include "binary/range_map.h"

namespace hotline::dwarf {

// A unit's table of source files and lines: DWARF 5, section 6.2.
class LineTable {
 public:
  struct Row {
    uint64_t address;
    uint32_t file;
    uint32_t line;
  };

  // Reads only the list of files.
  explicit LineTable(const Unit& unit);

  // Absolute, if the compiler recorded where it ran. Empty if there is no such file.
  const std::string& path(uint64_t file);
  // The one absolute path here that ends in `relative_path`, or else that path itself.
  const std::string& completed_path(const std::string& relative_path);

  // Must precede find(). What lies below `code_start` is code that the linker discarded.
  void read_rows(uint64_t code_start);
  const Row* find(uint64_t address) const;

 private:
  struct Entry {
    std::string_view name;
    uint64_t directory = 0;
    std::string path;  // Once asked for.
  };

  std::vector<Entry> read_entries(ByteReader& header) const;
  void read_old_entries(ByteReader& header);
  std::string search_ending(const std::string& relative_path);
  void add_row(const Row& row);

  const Unit& unit_;
  Encoding encoding_;
  std::string_view build_directory_;
  std::vector<Entry> directories_;
  std::vector<Entry> files_;
  std::map<std::string, std::string> completed_paths_;

  Bytes program_;
  uint8_t instruction_size_ = 1;
  int8_t line_base_ = 0;
  uint8_t line_range_ = 1;
  Bytes operand_counts_;  // Of each standard opcode, from 1.

  std::vector<Row> rows_;
  std::vector<size_t> sequence_starts_ = {0};  // In rows_, with one more for the end.
  RangeMap sequences_;
};

}  // namespace hotline::dwarf
