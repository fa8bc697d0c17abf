#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hotline::hotspot {

struct SourceLine {
  std::string file;
  uint32_t line = 0;
  bool operator==(const SourceLine&) const = default;
};

// A class's SourceDebugExtension (JSR 45). Kotlin and Scala 3 number the lines of an inline function's
// copy past the end of the caller's file, and say here where they really are.
class SourceMap {
 public:
  // Reads the first stratum, and skips whatever is malformed.
  explicit SourceMap(std::string_view text);

  std::optional<SourceLine> origin_of(uint32_t line) const;

 private:
  struct Stretch {
    uint32_t source_start = 0;
    uint32_t file = 0;
    uint32_t count = 1;
    uint32_t start = 0;
    uint32_t step = 1;
  };

  void add_stretch(std::string_view row);

  std::map<uint32_t, std::string> files_;
  std::vector<Stretch> stretches_;
};

}  // namespace hotline::hotspot
