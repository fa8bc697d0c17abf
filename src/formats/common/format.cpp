#include "formats/common/format.h"

#include "base/error.h"
#include "profile/measure.h"

namespace hotline {

void require_only_event(const Header& header, const OpenOptions& options) {
  if (options.event.empty() || options.event == header.event) return;
  fail("it has no event '{}', only {}; leave out --event", options.event,
       header.event.empty() ? header.unit : header.event);
}

void choose_event(Profile& profile, const OpenOptions& options) {
  if (profile.measures.empty()) return require_only_event(profile.header, options);
  if (options.event.empty() || options.event == profile.header.event) return;
  if (choose_measure(profile, options.event)) return;
  std::string names = profile.header.event;
  for (const Measure& measure : profile.measures) names += ", " + measure.name;
  fail("it has no event '{}', only {}", options.event, names);
}

}  // namespace hotline
