#pragma once

#include "jvm/threads.h"

namespace hotline::jvm {

// Where the counts go, as the agent's option says: nothing for a table on standard error, "total" for one
// number there, a folder's name with its final slash for a new file in it, or else a file's name.
class Results {
 public:
  using Settings = std::vector<std::pair<std::string, std::string>>;

  // Creates the file at once, so that a JVM that dies shows as one. Throws if that fails.
  Results(const std::string& option, const std::string& program, const Settings& settings);

  void write(const Harvest& harvest, Classes& classes) const;
  void write_exit_status(int status) const noexcept;
  // Then standard error is the program's alone, and `hotline count` says what went wrong.
  bool is_for_count() const { return in_folder_; }

 private:
  void append(std::string_view bytes) const;

  bool total_only_;
  bool in_folder_;
  std::string path_;
};

}  // namespace hotline::jvm
