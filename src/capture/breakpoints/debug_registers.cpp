#include "capture/breakpoints/debug_registers.h"

#include <linux/hw_breakpoint.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "capture/wire.h"

namespace hotline {
namespace {

constexpr size_t kDebugRegisters = 4;
constexpr std::string_view kInstead = "-e page-faults shows the lines that first touch memory";

[[gnu::noinline]] void trial_target() { asm volatile(""); }

perf_event_attr trial_event() {
  return as_breakpoint(PerfFeatures::idle_event(), reinterpret_cast<Address>(&trial_target));
}

}  // namespace

perf_event_attr as_breakpoint(perf_event_attr attributes, Address address) {
  attributes.type = PERF_TYPE_BREAKPOINT;
  attributes.config = 0;
  attributes.bp_type = HW_BREAKPOINT_X;
  attributes.bp_addr = address;
  attributes.bp_len = sizeof(long);
  attributes.sample_period = WIRE_BREAKPOINT_PERIOD;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.disabled = attributes.exclude_kernel = attributes.remove_on_exec = 1;
  return attributes;
}

size_t count_taken_registers(uint32_t tid, int cpu) {
  std::array<UniqueFd, kDebugRegisters> trials;
  for (size_t free = 0; free < trials.size(); ++free) {
    if (!(trials[free] = open_perf_event(trial_event(), static_cast<int>(tid), cpu)))
      return trials.size() - free;
  }
  return 0;
}

Nanoseconds try_breakpoint() {
  constexpr uint64_t kCalls = 16;
  check_perf_permission({.name = "cpu-clock", .period = kMillisecond});
  perf_event_attr attributes = trial_event();
  attributes.disabled = 0;
  const UniqueFd event = open_perf_event(attributes, 0, -1);
  if (!event) fail_breakpoint();
  Nanoseconds least = UINT64_MAX;
  for (uint64_t call = 0; call < kCalls; ++call) {
    const Nanoseconds start = clock_now();
    trial_target();
    least = std::min(least, clock_now() - start);
  }
  std::array<uint64_t, 2> counts{};
  if (read(event.get(), &counts, sizeof counts) <= 0 || counts[0] != kCalls)
    fail("this machine's debug registers do not work, as under some hypervisors; {}", kInstead);
  return least;
}

void fail_breakpoint() {
  const int cause = errno;
  if (cause == ENOSPC)
    fail("its debug registers are in use, as by a debugger or another profiler; end that, or else {}",
         kInstead);
  if (cause == EMFILE) fail("it has too many threads for the limit on open files; raise 'ulimit -Hn'");
  if (cause == EACCES || cause == EPERM)
    fail("the kernel does not permit a breakpoint in it; run it with sudo");
  fail("the kernel offers no debug registers ({}), as before Linux 5.13 or in an emulator; {}",
       std::generic_category().message(cause), kInstead);
}

}  // namespace hotline
