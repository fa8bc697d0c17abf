#include "formats/common/format.h"

#include <algorithm>

#include "base/error.h"
#include "profile/measure.h"
#include "profile/memory.h"

namespace hotline {
namespace {

// A recording of allocations has the measure `live` only if something was.
void add_nothing_live(Profile& profile) {
  const Measure* allocations = find_measure(profile, kAllocMeasure);
  if (allocations == nullptr || find_measure(profile, kLiveMeasure) != nullptr) return;
  const auto is_of_a_moving_heap = [&](const Sample& sample) {
    return class_of(sample) != StringId::none || profile[sample.label].starts_with('<');
  };
  if (std::ranges::any_of(allocations->samples, is_of_a_moving_heap))
    fail("it has no event 'live': objects that a collector moves cannot be followed; use --event alloc");
  measure_named(profile, kLiveMeasure, kBytes);
}

}  // namespace

void require_only_event(const Header& header, const OpenOptions& options) {
  if (options.event.empty() || options.event == header.event) return;
  if (is_alloc_or_live(options.event) && header.unit == "samples")
    fail("it holds no allocations; make a recording with 'hotline record --alloc'");
  fail("it has no event '{}', only {}; leave out --event", options.event,
       header.event.empty() ? header.unit : header.event);
}

void choose_event(Profile& profile, const OpenOptions& options) {
  if (profile.measures.empty()) return require_only_event(profile.header, options);
  if (options.event.empty() || options.event == profile.header.event) return;
  if (options.event == kLiveMeasure) add_nothing_live(profile);
  if (choose_measure(profile, options.event)) return;
  std::string names = profile.header.event;
  for (const Measure& measure : profile.measures) names += ", " + measure.name;
  fail("it has no event '{}', only {}", options.event, names);
}

}  // namespace hotline
