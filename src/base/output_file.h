#pragma once

#include <string>
#include <string_view>

#include "base/unique_fd.h"

namespace hotline {

// A file that we write: mode 0600, the invoking user's under sudo, and never reached through a link.
// It is made under a scratch name, so a failure before publish() leaves an earlier file as it was.
// "-" is standard output; /dev/null and its like, and the user's own pipes, are written in place.
class OutputFile {
 public:
  enum class Earlier { replace, keep_as_old };

  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Moves an earlier file of that name to NAME.old now.
  void keep_earlier_as_old();
  // Gives the file its name. Writing may go on afterwards.
  void publish(Earlier earlier);
  void write(std::string_view bytes);
  int fd() const { return fd_.get(); }
  const std::string& path() const { return path_; }

 private:
  bool open_in_place();

  std::string path_;
  std::string name_;
  std::string scratch_name_;
  UniqueFd directory_;
  UniqueFd fd_;
};

// Writes a whole file, replacing an earlier one only on success.
void write_output(const std::string& path, std::string_view bytes);

}  // namespace hotline
