#pragma once

#include "process/target.h"
#include "runtimes/v8/source/classes.h"
#include "runtimes/v8/source/source_map.h"
#include "runtimes/v8/vm/heap.h"

namespace hotline::v8 {

// Turns V8's positions in one script, which count UTF-16 units, into places in the files that people edit.
class Script {
 public:
  struct Place {
    const std::string* file = nullptr;  // Never null.
    uint32_t line = 0;                  // From 1, like the column; 0 if unknown.
    uint32_t column = 0;
    const std::string* name = nullptr;  // What a source map calls the identifier there.
  };

  // Reads the Script at `object`, and its source map.
  Script(Heap& heap, Address object, const Target& target);

  const std::string& path() const { return path_; }
  const std::string& map_problem() const { return map_problem_; }
  uint32_t size() const { return size_; }
  Place place_of(uint32_t position) const;
  // `object` is where the Script is now.
  std::string_view class_around(uint32_t position, Heap& heap, Address object);

 private:
  void read_map(const std::string& url, std::string_view source, const Target& target);

  std::string path_;
  uint32_t size_ = 0;
  int32_t first_line_ = 0;
  int32_t first_column_ = 0;
  std::vector<uint32_t> line_starts_;  // Empty if the text cannot be read.
  std::optional<SourceMap> map_;
  std::string map_problem_;
  std::optional<Classes> classes_;
};

}  // namespace hotline::v8
