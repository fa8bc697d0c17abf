#pragma once

#include <string>
#include <vector>

#include "base/clock.h"

namespace hotline {

class SourceFile {
 public:
  static constexpr size_t kMaxSize = 16 << 20;

  // `modified` is since the Unix epoch, or 0 if unknown.
  SourceFile(std::string path, std::string bytes, Nanoseconds modified);

  const std::string& path() const { return path_; }
  Nanoseconds modified() const { return modified_; }
  uint32_t line_count() const { return starts_.size() - 1; }
  // Counts from 1, and is empty outside the file. Tabs become spaces, and a very long line is cut.
  std::string line(uint32_t number) const;

 private:
  std::string path_;
  Nanoseconds modified_;
  std::string text_;
  std::vector<uint32_t> starts_{0};
};

// Whether the name is that of program text. Profiles name the files that we read, and are not trusted
// to name keys, settings or anything else.
bool has_source_extension(std::string_view path);
// For a file without one: a PHP or Erlang script, or a header of the C++ library.
bool is_source_without_extension(std::string_view path, std::string_view bytes);

}  // namespace hotline
