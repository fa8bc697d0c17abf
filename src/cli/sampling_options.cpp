#include "cli/sampling_options.h"

#include <absl/time/time.h>

namespace hotline {

void SamplingOptions::add_to(Command& command) {
  command.option(
      "-F,--frequency", "HZ", rate_,
      "Samples for each second of CPU time (default: 999, or as many as ptrace can take within 3%)");
  command.option("-e,--event", "EVENT", event_, "Sample another perf event, such as page-faults or cycles");
  command.option("--period", "N", period_, "With -e, take a sample every N events");
  command.flag("--wall", wall_, "Sample waiting threads too");
  command.flag("--alloc", alloc_, "Also measure which lines allocate memory");
  command.choice("--capture", "BACK_END", back_end_, {"auto", "bpf", "perf", "ptrace"},
                 "How to take samples (default: auto, the cheapest that gives right stacks)");
}

CaptureOptions SamplingOptions::parse() const {
  CaptureOptions options{.back_end = back_end_ == "bpf"      ? BackEnd::bpf
                                     : back_end_ == "perf"   ? BackEnd::perf
                                     : back_end_ == "ptrace" ? BackEnd::ptrace
                                                             : BackEnd::automatic,
                         .event = EventSpec::parse(event_, rate_.value_or(999), period_),
                         .switches = wall_,
                         .allocations = alloc_,
                         .rate_is_chosen = rate_.has_value()};
  if (wall_ && !options.event.is_clock())
    fail_usage("--wall measures time, so it cannot go with -e {}", event_);
  if (alloc_ && !options.event.is_clock()) fail_usage("--alloc goes with time, and not with -e {}", event_);
  return options;
}

Nanoseconds parse_duration(const std::string& option, const std::string& text, Nanoseconds shortest) {
  absl::Duration duration;
  if ((!absl::ParseDuration(text, &duration) && !absl::ParseDuration(text + "s", &duration)) ||
      duration < absl::Nanoseconds(shortest) || duration > absl::Hours(24 * 3650)) {
    fail_usage("{} takes a time such as 30, 1.5 or 5m, of at least {}; not '{}'", option,
               absl::FormatDuration(absl::Nanoseconds(shortest)), text);
  }
  return absl::ToInt64Nanoseconds(duration);
}

}  // namespace hotline
