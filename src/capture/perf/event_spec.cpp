#include "capture/perf/event_spec.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"

namespace hotline {
namespace {

struct NamedEvent {
  std::string_view name;
  uint32_t type;
  uint64_t config;
  uint64_t period;  // Prime, so that it does not beat with a loop.
};

constexpr uint64_t kRareEventPeriod = 10'007;
constexpr NamedEvent kNamedEvents[] = {
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 0},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, 0},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 1},
    {"faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 1},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, 1},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 1},
    {"cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 1},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, 1},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 3'000'017},
    {"cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 3'000'017},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 3'000'017},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 1'000'003},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, kRareEventPeriod},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, 100'003},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, kRareEventPeriod},
};

std::optional<int64_t> read_number(const std::string& path) {
  int64_t value = 0;
  return absl::SimpleAtoi(read_file(path).value_or(""), &value) ? std::optional(value) : std::nullopt;
}

EventSpec find_event(const std::string& name) {
  std::vector<std::string_view> names;
  for (const NamedEvent& each : kNamedEvents) {
    if (each.name == name) return {name, each.type, each.config, each.period};
    names.push_back(each.name);
  }
  if (uint64_t code = 0; name.starts_with('r') && absl::SimpleHexAtoi(name.substr(1), &code)) {
    return {name, PERF_TYPE_RAW, code, kRareEventPeriod};
  }
  if (const size_t colon = name.find(':');
      colon != std::string::npos && name.find('/') == std::string::npos) {
    const auto id = read_number(
        fmt::format("/sys/kernel/tracing/events/{}/{}/id", name.substr(0, colon), name.substr(colon + 1)));
    if (!id && errno == EACCES) fail("only root may sample the tracepoint {}; run it with sudo", name);
    if (!id)
      fail("there is no tracepoint {} under /sys/kernel/tracing, or tracefs is not mounted there", name);
    return {name, PERF_TYPE_TRACEPOINT, static_cast<uint64_t>(*id), 1};
  }
  fail_usage("unknown event '{}'; use a tracepoint as GROUP:NAME, a raw event as rHEX, or one of {}", name,
             fmt::join(names, ", "));
}

}  // namespace

EventSpec EventSpec::parse(const std::string& name, uint32_t rate, std::optional<uint32_t> period) {
  EventSpec event = find_event(name);
  if (period && (event.is_clock() || *period == 0)) {
    fail_usage("--period takes a count above 0, for events other than clocks; clocks take -F");
  }
  // The kernel's clock events go no faster than this either.
  const int64_t highest = std::min<int64_t>(
      read_number("/proc/sys/kernel/perf_event_max_sample_rate").value_or(INT64_MAX), 100'000);
  if (rate == 0 || rate > highest) fail_usage("-F takes a rate from 1 to {} Hz on this machine", highest);
  event.period = event.is_clock() ? kSecond / rate : period.value_or(event.period);
  return event;
}

perf_event_attr EventSpec::attributes() const {
  perf_event_attr attributes{.type = type, .size = sizeof attributes, .config = config};
  attributes.sample_period = period;
  attributes.exclude_hv = 1;
  attributes.exclude_idle = is_clock();
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return attributes;
}

UniqueFd open_perf_event(const perf_event_attr& attributes, int pid, int cpu, unsigned long flags) {
  return UniqueFd(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC)));
}

perf_event_attr PerfFeatures::idle_event() {
  perf_event_attr attributes = EventSpec{.config = PERF_COUNT_SW_DUMMY}.attributes();
  attributes.disabled = attributes.exclude_kernel = 1;
  return attributes;
}

PerfFeatures PerfFeatures::probe() {
  perf_event_attr attributes = idle_event();
  const auto is_taken = [&] { return static_cast<bool>(open_perf_event(attributes, 0, -1)); };
  PerfFeatures features;
  attributes.build_id = 1;
  features.build_id = is_taken();
  attributes.build_id = 0;
  attributes.read_format = PERF_FORMAT_LOST;
  features.lost_count = is_taken();
  return features;
}

PerfPermission check_perf_permission(const EventSpec& event) {
  perf_event_attr attributes = event.attributes();
  attributes.disabled = 1;
  if (open_perf_event(attributes, 0, -1)) return {.kernel = true};
  attributes.exclude_kernel = 1;
  if (open_perf_event(attributes, 0, -1)) {
    const bool only_in_kernel =
        event.type == PERF_TYPE_SOFTWARE &&
        (event.config == PERF_COUNT_SW_CONTEXT_SWITCHES || event.config == PERF_COUNT_SW_CPU_MIGRATIONS);
    if (only_in_kernel)
      fail("-e {} counts what happens in the kernel, which only root may sample; run it with sudo",
           event.name);
    return {.kernel = false};
  }
  const int cause = errno;
  if (cause == ENOENT || cause == EOPNOTSUPP || cause == ENODEV) {
    fail("this machine cannot sample {}; most virtual machines have only software events, such as cpu-clock",
         event.name);
  }
  const int64_t paranoia = read_number("/proc/sys/kernel/perf_event_paranoid").value_or(0);
  // Above 2, Debian's and Ubuntu's kernels ask for CAP_SYS_ADMIN, and take no CAP_PERFMON.
  if (paranoia > 2) {
    fail("perf events are denied, because kernel.perf_event_paranoid is {}; {}", paranoia,
         geteuid() != 0 && cause == EACCES
             ? "run it with sudo, or set that to 2"
             : "give the container CAP_SYS_ADMIN, or give it CAP_PERFMON and set that to 2");
  }
  fail("perf events are denied ({}), as by a container's seccomp filter; give it CAP_PERFMON",
       std::generic_category().message(cause));
}

}  // namespace hotline
