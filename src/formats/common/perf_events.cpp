#include "formats/common/perf_events.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace hotline {
namespace {

// "cpu_atom/cycles/P" and "cpu_core/cycles:P/" give "cycles:P".
std::string on_any_core(const std::string& event) {
  const size_t first = event.find('/');
  const size_t last = event.rfind('/');
  const bool names_a_core =
      event.starts_with("cpu_") || event.starts_with("armv") || event.starts_with("apple_");
  if (!names_a_core || first == last) return event;
  const std::string modifiers = event.substr(last + 1);
  return event.substr(first + 1, last - first - 1) + (modifiers.empty() || modifiers[0] == ':' ? "" : ":") +
         modifiers;
}

PerfEventChoice events_named(const std::vector<std::string>& events, const std::string& name, bool any_core) {
  PerfEventChoice choice{name};
  for (const std::string& event : events)
    choice.events.push_back((any_core ? on_any_core(event) : event) == name);
  return choice;
}

}  // namespace

PerfEventRequest::PerfEventRequest(std::string_view option) {
  if (option.ends_with("=period")) weight = Weight::period;
  if (option.ends_with("=samples")) weight = Weight::samples;
  name = weight == Weight::usual ? option : option.substr(0, option.rfind('='));
}

PerfEventChoice perf_event_on_all_cores(const std::vector<std::string>& events, size_t event) {
  PerfEventChoice choice = events_named(events, on_any_core(events[event]), true);
  // Alone, it keeps the name that says which cores it leaves out.
  if (std::ranges::count(choice.events, true) == 1) choice.name = events[event];
  return choice;
}

PerfEventChoice choose_perf_event(const std::vector<std::string>& events, const std::string& wanted) {
  if (std::ranges::find(events, wanted) != events.end()) return events_named(events, wanted, false);
  const auto found = std::ranges::find_if(events, [&](const std::string& event) {
    const std::string parts = "/" + event + "/";
    return parts.find("/" + wanted + "/") != std::string::npos ||
           parts.find("/" + wanted + ":") != std::string::npos || on_any_core(event) == wanted;
  });
  if (found == events.end())
    fail("it has no event '{}', only {}; choose one with --event", wanted, fmt::join(events, ", "));
  return perf_event_on_all_cores(events, found - events.begin());
}

void note_other_perf_events(const std::vector<std::string>& events,
                            const std::vector<uint64_t>& sample_counts, const PerfEventChoice& shown,
                            Profile& profile) {
  std::vector<std::string> parts;
  std::vector<std::string> others;
  for (size_t i = 0; i < events.size(); ++i) {
    if (sample_counts[i] > 0)
      (shown.events[i] ? parts : others)
          .push_back(fmt::format("{} ({} samples)", events[i], sample_counts[i]));
  }
  const auto note_first = [&](std::string text) {
    profile.notes.insert(profile.notes.begin(), std::move(text));
  };
  if (parts.size() > 1) note_first(fmt::format("this adds up {}", fmt::join(parts, " and ")));
  if (!others.empty()) {
    note_first(fmt::format("this is {}; the file also has {}; choose with --event", shown.name,
                           fmt::join(others, ", ")));
  }
}

}  // namespace hotline
