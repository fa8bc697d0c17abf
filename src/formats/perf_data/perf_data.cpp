#include "formats/perf_data/perf_data.h"

#include <algorithm>

#include "formats/perf_data/dump.h"
#include "formats/perf_data/import.h"

namespace hotline {
namespace {

using perf_data::Description;
using perf_data::Imported;

ReadResult read_perf_data(const Input& input, const OpenOptions& options) {
  const Description description(input.file);
  const PerfEventRequest request(options.event);
  std::vector<std::string> names(description.events.size());
  std::ranges::transform(description.events, names.begin(), &perf_data::EventType::name);
  const bool is_named = !request.name.empty();
  PerfEventChoice choice =
      is_named ? choose_perf_event(names, request.name) : perf_event_on_all_cores(names, 0);
  if (const perf_event_attr& attributes = perf_data::first_of(description, choice).attributes;
      is_named && attributes.sample_period == 0 && (attributes.sample_type & PERF_SAMPLE_READ) != 0) {
    fail("{} has no samples of its own, only counts in its group's (:S), which Hotline does not read",
         request.name);
  }
  Imported imported = import_event(input.file, description, choice, request.weight);
  const auto sampled = std::ranges::find_if(imported.sample_counts, [](uint64_t count) { return count > 0; });
  if (!is_named && imported.result.profile.samples.empty() && sampled != imported.sample_counts.end()) {
    choice = perf_event_on_all_cores(names, sampled - imported.sample_counts.begin());
    imported = import_event(input.file, description, choice, request.weight);
  }
  note_other_perf_events(names, imported.sample_counts, choice, imported.result.profile);
  return std::move(imported.result);
}

}  // namespace

const Format kPerfDataFormat{"perf.data", perf_data::is_perf_data, read_perf_data, perf_data::dump_records};

}  // namespace hotline
