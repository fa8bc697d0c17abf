#include "capture/thread_probe.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <cinttypes>
#include <cstdio>

#include "base/files.h"

namespace hotline {

std::string ThreadProbe::path_of(const char* name) const {
  return fmt::format("/proc/{}/task/{}/{}", pid_, tid_, name);
}

// Opening costs several times as much as reading, but there may be more threads than descriptors.
std::string_view ThreadProbe::reread(UniqueFd& file, const char* name, std::span<char> buffer) const {
  static const long highest_kept = sysconf(_SC_OPEN_MAX) / 2;
  if (!file) file = UniqueFd(open(path_of(name).c_str(), O_RDONLY | O_CLOEXEC));
  const size_t size = std::max<ssize_t>(pread(file.get(), buffer.data(), buffer.size() - 1, 0), 0);
  if (file.get() > highest_kept) file = {};
  buffer[size] = '\0';
  return {buffer.data(), size};
}

std::optional<SchedulerCounts> ThreadProbe::counts() {
  char buffer[128];
  SchedulerCounts counts;
  if (sscanf(reread(schedstat_, "schedstat", buffer).data(), "%" SCNu64 " %" SCNu64 " %" SCNu64,
             &counts.run_time, &counts.run_delay, &counts.turns) != 3) {
    return std::nullopt;
  }
  return counts;
}

std::optional<ThreadStat> ThreadProbe::stat() {
  char buffer[1024];
  return ThreadStat::parse(reread(stat_, "stat", buffer));
}

std::optional<Nanoseconds> ThreadProbe::last_ran() {
  char buffer[256];
  const std::string_view text = reread(sched_, "sched", buffer);
  const size_t field = text.rfind("\nse.exec_start");
  Nanoseconds milliseconds = 0;
  Nanoseconds rest = 0;
  if (field == text.npos ||
      sscanf(text.data() + field, " se.exec_start : %" SCNu64 ".%" SCNu64, &milliseconds, &rest) != 2)
    return std::nullopt;
  return milliseconds * kMillisecond + rest;
}

std::vector<uint32_t> ThreadProbe::children() const {
  const std::string text = read_file(path_of("children")).value_or("");
  std::vector<uint32_t> children;
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    if (uint32_t child = 0; absl::SimpleAtoi(word, &child)) children.push_back(child);
  }
  return children;
}

}  // namespace hotline
