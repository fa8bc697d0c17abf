#pragma once

#include <string>
#include <vector>

#include "profile/table.h"

// See "Callgrind Format Specification" in Valgrind's manual.

namespace hotline::callgrind {

// What a file says, added up. Its texts point into the file.
struct Summary {
  enum class RoutineId : uint32_t { none };

  struct Routine {
    std::string_view name;
    std::string_view file;
    std::string_view object;
    uint64_t calls = 0;
  };

  // The costs of a line itself, or of its calls to one callee.
  struct Entry {
    RoutineId routine{};
    std::string_view file;
    uint32_t line = 0;
    RoutineId callee{};
    std::vector<int64_t> costs;  // One for each event.
  };

  std::string_view creator;
  std::string_view program;
  uint32_t pid = 0;
  std::vector<std::string> events;
  Table<RoutineId, Routine> routines;
  std::vector<Entry> entries;
  std::string damage;  // The rest is what precedes it.
};

Summary parse(std::string_view text);

}  // namespace hotline::callgrind
