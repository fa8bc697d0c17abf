#include "capture/kernel_facts.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <numeric>
#include <sstream>

#include "base/files.h"

namespace hotline {

std::vector<int> online_cpus() {
  std::vector<int> cpus;
  const std::string ranges = read_file("/sys/devices/system/cpu/online").value_or("");  // "0-3,8"
  for (const absl::string_view range : absl::StrSplit(ranges, ',')) {
    const std::vector<absl::string_view> ends = absl::StrSplit(range, '-');
    int cpu = 0;
    int last = 0;
    if (!absl::SimpleAtoi(ends.front(), &cpu) || !absl::SimpleAtoi(ends.back(), &last)) continue;
    while (cpu <= last) cpus.push_back(cpu++);
  }
  if (!cpus.empty()) return cpus;
  // Without /sys, as in a chroot.
  cpus.resize(sysconf(_SC_NPROCESSORS_CONF));
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

Nanoseconds time_stolen_since_boot() {
  uint64_t ticks = 0;
  // After user, nice, system, idle, iowait, irq and softirq (proc_stat(5)).
  sscanf(read_file("/proc/stat").value_or("").c_str(), "cpu %*u %*u %*u %*u %*u %*u %*u %" SCNu64, &ticks);
  return from_clock_ticks(ticks);
}

Nanoseconds time_namespace_offset() {
  static const Nanoseconds offset = [] {
    std::istringstream text(
        read_file("/proc/self/timens_offsets").value_or(""));  // "monotonic SECONDS NANOS"
    std::string clock;
    int64_t seconds = 0;
    Nanoseconds rest = 0;
    text >> clock >> seconds >> rest;
    return static_cast<Nanoseconds>(seconds) * kSecond + rest;
  }();
  return offset;
}

}  // namespace hotline
