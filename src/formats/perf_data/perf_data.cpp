#include "formats/perf_data/perf_data.h"

#include <algorithm>

#include "formats/perf_data/dump.h"
#include "formats/perf_data/import.h"

namespace hotline {
namespace {

using perf_data::Description;
using perf_data::EventType;
using perf_data::Imported;

constexpr std::string_view kByPeriod = "=period";

// "cycles" also finds "cycles:ppp" and "cpu_core/cycles:P/".
size_t find_event(const std::vector<EventType>& events, const std::string& wanted) {
  auto found = std::ranges::find(events, wanted, &EventType::name);
  if (found == events.end()) {
    found = std::ranges::find_if(events, [&](const EventType& event) {
      const std::string parts = "/" + event.name + "/";
      return parts.find("/" + wanted + "/") != std::string::npos ||
             parts.find("/" + wanted + ":") != std::string::npos;
    });
  }
  if (found != events.end()) return found - events.begin();
  std::string names;
  for (const EventType& event : events) names.append(names.empty() ? "" : ", ").append(event.name);
  fail("it has no event '{}', only {}; choose one with --event", wanted, names);
}

void note_other_events(const std::vector<EventType>& events, size_t shown, Imported& imported) {
  std::string others;
  for (size_t i = 0; i < events.size(); ++i) {
    if (i == shown || imported.sample_counts[i] == 0) continue;
    others += fmt::format("{}{} ({} samples)", others.empty() ? "" : ", ", events[i].name,
                          imported.sample_counts[i]);
  }
  std::vector<std::string>& notes = imported.result.profile.notes;
  if (imported.has_uneven_periods) {
    notes.push_back(
        fmt::format("samples stand for unequal numbers of {0}; --event '{0}{1}' weighs them by that",
                    events[shown].name, kByPeriod));
  }
  if (others.empty()) return;
  notes.insert(notes.begin(), fmt::format("this is {}; the file also has {}; choose with --event",
                                          events[shown].name, others));
}

ReadResult read_perf_data(const Input& input, const OpenOptions& options) {
  const Description description(input.file);
  const bool by_period = options.event.ends_with(kByPeriod);
  const std::string wanted =
      options.event.substr(0, options.event.size() - (by_period ? kByPeriod.size() : 0));
  size_t event = wanted.empty() ? 0 : find_event(description.events, wanted);
  if (const perf_event_attr& attributes = description.events[event].attributes;
      !wanted.empty() && attributes.sample_period == 0 && (attributes.sample_type & PERF_SAMPLE_READ) != 0) {
    fail("{} has no samples of its own, only counts in its group's (:S), which Hotline does not read",
         wanted);
  }
  Imported imported = import_event(input.file, description, event, by_period);
  const auto sampled = std::ranges::find_if(imported.sample_counts, [](uint64_t count) { return count > 0; });
  if (wanted.empty() && imported.sample_counts[event] == 0 && sampled != imported.sample_counts.end()) {
    event = sampled - imported.sample_counts.begin();
    imported = import_event(input.file, description, event, by_period);
  }
  note_other_events(description.events, event, imported);
  return std::move(imported.result);
}

}  // namespace

const Format kPerfDataFormat{"perf.data", perf_data::is_perf_data, read_perf_data, perf_data::dump_records};

}  // namespace hotline
