#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Source maps, as ECMA-426 describes them. Lines and columns count from 0, and columns in UTF-16 units.

namespace hotline::v8 {

class SourceMap {
 public:
  static constexpr size_t kLargest = 64 << 20;

  struct Place {
    const std::string* file = nullptr;  // Null where the map says nothing.
    uint32_t line = 0;
    uint32_t column = 0;
    const std::string* name = nullptr;  // Of an identifier that starts exactly there.
  };

  // Relative paths in it start from `folder`. Throws an Error that says what is wrong with it.
  SourceMap(std::string_view json, const std::string& folder);

  Place find(uint32_t line, uint32_t column) const;

 private:
  friend class SourceMapReader;
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Segment {
    uint64_t generated = 0;  // The line, and below it the column.
    uint32_t source = kNone;
    uint32_t line = 0;
    uint32_t column = 0;
    uint32_t name = kNone;
  };

  std::vector<Segment> segments_;  // Rising.
  std::vector<std::string> sources_;
  std::vector<std::string> names_;
};

// The file that a URL in a script or a map means. That of a bundler's scheme is relative to the project.
std::string resolve_source(std::string_view url, const std::string& folder);

}  // namespace hotline::v8
