#include "profile/measure.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "profile/memory.h"

namespace hotline {
namespace {

// "cycles:upp" gives "cycles:u", and "page-faults/period=10/" gives "page-faults".
std::string counted_event(std::string name) {
  for (const char* terms : {"/period=", "/freq="}) {
    if (const size_t start = name.find(terms); start != name.npos)
      name.replace(start, name.rfind('/') + 1 - start, ":");
  }
  const size_t colon = name.rfind(':');
  if (colon == name.npos || name.find_first_not_of("ukhHGpP", colon + 1) != name.npos) return name;
  std::string modifiers = name.substr(colon + 1);
  std::erase_if(modifiers, [](char letter) { return letter == 'p' || letter == 'P' || letter == 'H'; });
  return name.substr(0, modifiers.empty() ? colon : colon + 1) + modifiers;
}

}  // namespace

Measure& measure_named(Profile& profile, std::string_view name, std::string_view unit) {
  constexpr size_t kMaxMeasures = 16;
  const auto found = std::ranges::find(profile.measures, name, &Measure::name);
  if (found == profile.measures.end()) {
    if (profile.measures.size() == kMaxMeasures) fail("it has more than {} measures", kMaxMeasures);
    return profile.measures.emplace_back(Measure{std::string(name), std::string(unit)});
  }
  if (found->unit != unit) fail("its measure {} is in both {} and {}", name, found->unit, unit);
  return *found;
}

bool choose_measure(Profile& profile, std::string_view name) {
  const auto found = std::ranges::find(profile.measures, name, &Measure::name);
  if (found == profile.measures.end()) return false;
  profile.header = {.unit = found->unit,
                    .event = found->name,
                    .capture = profile.header.capture,
                    .start = profile.header.start};
  if (const Measure* allocations = find_measure(profile, kAllocMeasure);
      allocations != nullptr && is_alloc_or_live(name) && profile.header.capture != "pprof") {
    profile.header.event_period = sampling_step(allocations->samples);
  }
  profile.samples = std::move(found->samples);
  profile.measures.clear();
  profile.cpu_time = 0;
  return true;
}

Profile with_only(Profile& profile, std::string_view name) {
  std::vector<Sample> samples = std::exchange(profile.samples, {});
  Profile copy = profile;
  profile.samples = std::move(samples);
  choose_measure(copy, name);
  return copy;
}

bool is_same_event(const Header& first, const Header& second) {
  return first.event.empty() || second.event.empty() ||
         counted_event(first.event) == counted_event(second.event);
}

double period_ratio(const Header& first, const Header& second) {
  if (first.unit != "samples") return 1;
  if (first.period != 0 && second.period != 0)
    return static_cast<double>(first.period) / static_cast<double>(second.period);
  return first.event_period > 0 && second.event_period > 0 ? first.event_period / second.event_period : 1;
}

uint64_t whole_event_period(const Header& header) {
  return std::llround(std::min(header.event_period, 1e18));
}

}  // namespace hotline
