#pragma once

#include <linux/perf_event.h>

#include <optional>
#include <string>

#include "base/clock.h"
#include "base/unique_fd.h"

namespace hotline {

// What to sample, and how often.
struct EventSpec {
  // Clocks tick `rate` times a CPU second. Anything else is sampled every `period` occurrences, never by
  // rate: the kernel would adapt the period, and equal samples would stand for unequal counts.
  static EventSpec parse(const std::string& name, uint32_t rate, std::optional<uint32_t> period);

  perf_event_attr attributes() const;
  bool is_clock() const { return type == PERF_TYPE_SOFTWARE && config <= PERF_COUNT_SW_TASK_CLOCK; }

  std::string name;
  uint32_t type = PERF_TYPE_SOFTWARE;
  uint64_t config = PERF_COUNT_SW_CPU_CLOCK;
  uint64_t period = 0;
};

// Leaves the reason in errno if it fails.
UniqueFd open_perf_event(const perf_event_attr& attributes, int pid, int cpu, unsigned long flags = 0);

// What this kernel's perf events can do. It refuses whatever it does not know.
struct PerfFeatures {
  static PerfFeatures probe();
  // One that does nothing, and that anyone may open who may open any.
  static perf_event_attr idle_event();

  bool build_id = false;    // Linux 5.12
  bool lost_count = false;  // 6.0
};

// Whether we may sample `event` at all, and whether in the kernel too. Throws the cause and the remedy.
struct PerfPermission {
  bool kernel = false;
};
PerfPermission check_perf_permission(const EventSpec& event);

}  // namespace hotline
