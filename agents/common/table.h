#pragma once

#include "common/results_file.h"

namespace hotline::count {

// The counters of one process or thread: a file that is mapped, so that they survive any death.
class Table {
 public:
  // `memory` stays the caller's.
  Table(const ResultsFile& results, void* memory, size_t size)
      : results_(results), memory_(memory), size_(size) {}

  void* memory() const { return memory_; }
  TableHeader& header() const { return *static_cast<TableHeader*>(memory_); }

  // Each of these is false if there is no room, or no leave, to write.
  // Maps a new, empty file over the memory.
  bool start(const TableHeader& header);
  // Makes sure that the disk has room for the first `size` bytes: a fault there would be fatal.
  bool reserve(size_t size);
  // Counting goes on, in memory that nobody reads.
  void abandon();
  bool is_read() const { return static_cast<bool>(file_); }

 private:
  const ResultsFile& results_;
  void* memory_;
  size_t size_;
  UniqueFd file_;
  size_t reserved_ = 0;
};

}  // namespace hotline::count
