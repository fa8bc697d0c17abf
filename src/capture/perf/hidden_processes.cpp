#include "capture/perf/hidden_processes.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/clock.h"

namespace hotline {
namespace {

Nanoseconds time_with_descendants(uint32_t root) {
  Nanoseconds time = 0;
  for (const uint32_t pid : list_family({root})) {
    if (clockid_t clock{}; clock_getcpuclockid(static_cast<pid_t>(pid), &clock) == 0)
      time += clock_now(clock);
    time += from_clock_ticks(ThreadStat::read(pid).value_or(ThreadStat{}).children_ticks);
  }
  return time;
}

}  // namespace

void HiddenProcesses::add(uint32_t pid) {
  if (const auto stat = ThreadStat::read(pid))
    processes_[pid] = {stat->start_ticks, time_with_descendants(pid)};
}

Nanoseconds HiddenProcesses::poll(Nanoseconds now, EventSink& sink) {
  std::erase_if(processes_, [](const auto& entry) {
    const auto stat = ThreadStat::read(entry.first);
    return !stat || stat->start_ticks != entry.second.start_ticks;
  });
  Nanoseconds sum = 0;
  for (auto& [pid, hidden] : processes_) {
    const Nanoseconds used = std::max(time_with_descendants(pid), hidden.used);
    const Nanoseconds time = used - std::exchange(hidden.used, used);
    if (time != 0)
      sink.on_event(now, UnsampledEvent{pid, pid, time, "it is setuid, which only root can sample"});
    sum += time;
  }
  return sum;
}

}  // namespace hotline
