#pragma once

#include "base/unique_fd.h"
#include "formats/counts/wire.h"

namespace hotline::php {

// The records of one PHP and its forks.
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
  // Beside the records, and named after them.
  UniqueFd make_table_file() const;

 private:
  std::string path_;
  UniqueFd records_;
};

// Passing the limit would end the program with SIGXFSZ.
bool within_file_limit(size_t size);

}  // namespace hotline::php
