#pragma once

#include "common/results_file.h"

namespace hotline::count {

// The counters of one process or thread: part of a file that is mapped, so that they survive any death.
class Table {
 public:
  // `memory` is as large as kTableSize, and stays the caller's.
  explicit Table(void* memory) : memory_(memory) {}

  void* memory() const { return memory_; }
  TableHeader& header() const { return *static_cast<TableHeader*>(memory_); }

  // Each of these is false if there is no room, or no leave, to write.
  // Maps the file's table of that number, which is new, over the memory. The file must stay open.
  bool start(const UniqueFd& file, size_t number, const TableHeader& header);
  // Makes sure that the disk has room for the first `size` bytes: a fault there would be fatal.
  bool reserve(size_t size);
  // Counting goes on, in memory that nobody reads.
  void abandon();
  bool is_read() const { return file_ >= 0; }

 private:
  void* memory_;
  int file_ = -1;
  off_t offset_ = 0;
  size_t reserved_ = 0;
};

}  // namespace hotline::count
