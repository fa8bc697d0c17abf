#pragma once

#include "base/unique_fd.h"
#include "formats/counts/wire.h"

namespace hotline::php {

// The records of one PHP and its forks, and the table that this process counts in.
class ResultsFile {
 public:
  // Throws if the file cannot be made.
  explicit ResultsFile(const std::string& folder);

  // Each of these is false if there is no room, or no leave, to write.
  bool append(std::string_view records) const;
  bool note(const std::string& text) const;
  bool setting(std::string_view name, std::string_view value) const;
  // Says that this PHP runs uncounted.
  bool leave_out(std::string_view reason, std::string_view name) const;
  // Maps a new, empty table over `memory`.
  bool start_table(void* memory, size_t size);
  // Makes sure that the disk has room for the table's first `size` bytes: a fault there would be fatal.
  bool reserve_table(size_t size);

 private:
  std::string path_;
  UniqueFd records_;
  UniqueFd table_;
  size_t reserved_ = 0;
};

}  // namespace hotline::php
