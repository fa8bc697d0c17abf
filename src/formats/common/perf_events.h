#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

// Which of perf's events a report shows, in perf.data and in the text of `perf script`.

namespace hotline {

// What --event says: "NAME", "NAME=period" or "NAME=samples", where NAME may be empty.
struct PerfEventRequest {
  enum class Weight { usual, period, samples };

  explicit PerfEventRequest(std::string_view option);

  std::string name;
  Weight weight{};
};

struct PerfEventChoice {
  std::string name;
  std::vector<bool> events;
};

// A hybrid CPU has each event once for each kind of core, and these are chosen together.
PerfEventChoice perf_event_on_all_cores(const std::vector<std::string>& events, size_t event);
// A whole name chooses that event alone. "cycles" also finds "cycles:ppp" and "cpu_core/cycles/P", on all
// cores. Throws if nothing fits.
PerfEventChoice choose_perf_event(const std::vector<std::string>& events, const std::string& wanted);

void note_other_perf_events(const std::vector<std::string>& events,
                            const std::vector<uint64_t>& sample_counts, const PerfEventChoice& shown,
                            Profile& profile);

}  // namespace hotline
