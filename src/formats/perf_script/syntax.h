#pragma once

#include <optional>
#include <string_view>

#include "base/clock.h"

// The lines of `perf script`, in which -F may leave out any field. See tools/perf/builtin-script.c.
//
//   my thread 4710/4711 [003]  2257.666160:    5000000 cpu-clock:     a heading
//              11ee heavy+0x3e (/opt/app)                             a frame
//     split.c:17                                                      its source

namespace hotline::perf_script {

struct Heading {
  std::string_view thread;
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::optional<Nanoseconds> time;
  std::optional<uint64_t> period;
  std::string_view event;
  std::string_view rest;  // Without call chains, the sampled frame.
};

// Nothing for a line without a time.
std::optional<Heading> parse_timed_heading(std::string_view line);
// For a line that is known to begin a sample. Nothing unless it ends in an id or has an event.
std::optional<Heading> parse_untimed_heading(std::string_view line);

struct FrameLine {
  uint64_t address = 0;
  std::string_view symbol;  // Empty if perf did not know it.
  std::string_view module;  // Likewise.
  bool names_module = false;
  bool inlined = false;
};
std::optional<FrameLine> parse_frame(std::string_view line);

struct SourceLine {
  std::string_view file;  // Empty if perf did not know it.
  uint32_t line = 0;
  bool inlined = false;
};
std::optional<SourceLine> parse_source(std::string_view line);

}  // namespace hotline::perf_script
