#include "capture/ptrace/tracee.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <charconv>

namespace hotline {
namespace {

UniqueFd open_task_file(uint32_t pid, uint32_t tid, std::string_view name) {
  return UniqueFd(open(fmt::format("/proc/{}/task/{}/{}", pid, tid, name).c_str(), O_RDONLY | O_CLOEXEC));
}

std::string_view reread(const UniqueFd& file, std::span<char> buffer) {
  return {buffer.data(),
          static_cast<size_t>(std::max<ssize_t>(pread(file.get(), buffer.data(), buffer.size(), 0), 0))};
}

}  // namespace

Tracee::Tracee(uint32_t process_id, uint32_t thread_id)
    : pid(process_id),
      tid(thread_id),
      last_active(clock_now()),
      stat_(open_task_file(pid, tid, "stat")),
      schedstat_(open_task_file(pid, tid, "schedstat")) {
  if (const auto stat = read_stat()) {
    name = stat->name;
    stack.main_stack_top = stat->main_stack_top;
  }
  read_run_time();
  accounted_time = run_time;
}

std::optional<ThreadStat> Tracee::read_stat() const {
  char buffer[1024];
  return ThreadStat::parse(reread(stat_, buffer));
}

void Tracee::read_run_time() {
  char buffer[128];
  const std::string_view text = reread(schedstat_, buffer);
  std::from_chars(text.data(), text.data() + text.size(), run_time);
}

}  // namespace hotline
