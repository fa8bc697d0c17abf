#include "report/memory/selections.h"

#include <algorithm>

#include "profile/measure.h"
#include "profile/memory.h"

namespace hotline {
namespace {

bool can_answer(const Measure& measure, const Filter& filter) {
  if (measure.unit != kBytes || measure.samples.empty() || filter.state) return false;
  return (!filter.from && !filter.to) || std::ranges::any_of(measure.samples, &Sample::time);
}

}  // namespace

Selection select_with_memory(Profile profile, const Filter& filter, const std::vector<std::string>& files) {
  std::vector<Selection> memory;
  for (const std::string_view name : {kAllocMeasure, kLiveMeasure}) {
    const Measure* measure = find_measure(profile, name);
    if (measure == nullptr || !can_answer(*measure, filter)) continue;
    memory.push_back(select_samples(with_only(profile, name), filter));
    memory.back().files = files;
  }
  Selection selection = select_samples(std::move(profile), filter);
  selection.files = files;
  selection.memory = std::move(memory);
  return selection;
}

bool leads_with_memory(const Selection& selection) {
  const std::string& capture = selection.profile.header.capture;
  return !selection.memory.empty() && capture != "JFR" && capture != "pprof";
}

}  // namespace hotline
