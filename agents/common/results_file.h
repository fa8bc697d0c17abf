#pragma once

#include "base/unique_fd.h"
#include "formats/counts/wire.h"

namespace hotline::count {

// The records of one PHP or Python and its forks.
class ResultsFile {
 public:
  // Throws if the file cannot be made.
  ResultsFile(const std::string& folder, std::string_view runtime);

  // Each of these is false if there is no room, or no leave, to write.
  bool append(std::string_view records) const;
  bool note(const std::string& text) const;
  bool setting(std::string_view name, std::string_view value) const;
  bool leave_out(std::string_view reason, std::string_view name, Absence absence = Absence::accident) const;
  // Beside the records, and named after them.
  UniqueFd make_table_file() const;

 private:
  std::string path_;
  UniqueFd records_;
};

// Passing the limit would end the program with SIGXFSZ.
bool within_file_limit(size_t size);

}  // namespace hotline::count
