#pragma once

#include "php/results_file.h"

namespace hotline::php {

// The counters of one process or thread: a file that is mapped, so that they survive any death.
class Table {
 public:
  // `memory` is as large as Stubs::kCountersSize, and stays the caller's.
  Table(const ResultsFile& results, void* memory) : results_(results), memory_(memory) {}

  void* memory() const { return memory_; }
  count::TableHeader& header() const { return *static_cast<count::TableHeader*>(memory_); }

  // Each of these is false if there is no room, or no leave, to write.
  // Maps a new, empty file over the memory.
  bool start(const count::TableHeader& header);
  // Makes sure that the disk has room for the first `size` bytes: a fault there would be fatal.
  bool reserve(size_t size);
  // The stubs go on counting, in memory that nobody reads.
  void abandon();
  bool is_read() const { return static_cast<bool>(file_); }

 private:
  const ResultsFile& results_;
  void* memory_;
  UniqueFd file_;
  size_t reserved_ = 0;
};

}  // namespace hotline::php
