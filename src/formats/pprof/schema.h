#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

// Field numbers of https://github.com/google/pprof/blob/main/proto/profile.proto.

namespace hotline::pprof {

namespace profile_field {
enum : uint32_t {
  sample_type = 1,
  sample,
  mapping,
  location,
  function,
  string_table,
  drop_frames,
  keep_frames,
  time_nanos,
  duration_nanos,
  period_type,
  period,
  comment,
  default_sample_type,
};
}
namespace value_type_field {
enum : uint32_t { type = 1, unit };
}
namespace sample_field {
enum : uint32_t { location_id = 1, value, label };
}
namespace label_field {
enum : uint32_t { key = 1, str, num };
}
namespace mapping_field {
enum : uint32_t {
  id = 1,
  memory_start,
  memory_limit,
  file_offset,
  filename,
  build_id,
  has_functions,
  has_filenames,
  has_line_numbers,
  has_inline_frames,
};
}
namespace location_field {
enum : uint32_t { id = 1, mapping_id, address, line };
}
namespace line_field {
enum : uint32_t { function_id = 1, line, column };
}
namespace function_field {
enum : uint32_t { id = 1, name, system_name, filename, start_line };
}

// The labels of a sample that we write, and read back.
inline constexpr std::string_view kProcessLabel = "process";
inline constexpr std::string_view kPidLabel = "pid";
inline constexpr std::string_view kThreadLabel = "thread";
inline constexpr std::string_view kTidLabel = "tid";
inline constexpr std::string_view kTaskLabel = "task";
inline constexpr std::string_view kStateLabel = "state";
inline constexpr std::string_view kWaitLabel = "wait";
inline constexpr std::string_view kObjectLabel = "object";  // Sample::label: a class or a lock.

// A comment that begins so says that the figures lack something.
inline constexpr std::string_view kIncomplete = "incomplete: ";

// What Go calls `alloc` and `live`. Pyroscope knows a profile of memory by these, and by "space" as its
// period.
inline constexpr std::pair<std::string_view, std::string_view> kHeapTypes[] = {{"alloc", "alloc_space"},
                                                                               {"live", "inuse_space"}};

inline std::string_view heap_type_of(std::string_view measure) {
  const auto* found = std::ranges::find(kHeapTypes, measure, [](const auto& each) { return each.first; });
  return found == std::end(kHeapTypes) ? "" : found->second;
}

// Our units that pprof spells as a sample type whose unit is "count".
inline bool is_counted_unit(std::string_view unit) { return unit == "samples" || unit == "bytecodes"; }

}  // namespace hotline::pprof
