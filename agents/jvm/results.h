#pragma once

#include "jvm/threads.h"

namespace hotline::jvm {

// Where the counts go, as the agent's option says: nothing for a table on standard error, "total" for one
// number there, a folder's name with its final slash for a new file in it, or else a file's name.
class Results {
 public:
  // Creates the file at once, so that a JVM that dies shows as one. Throws if that fails.
  Results(const std::string& option, const std::string& program);

  void write(const Harvest& harvest, Classes& classes) const;

 private:
  void append(std::string_view bytes) const;

  bool total_only_;
  std::string path_;
};

}  // namespace hotline::jvm
