#pragma once

#include <string>
#include <vector>

#include "report/filter.h"
#include "report/text/terminal.h"

namespace hotline {

// What every report opens with: how much there is, and how far it can be trusted.
struct Overview {
  int64_t total = 0;
  int64_t whole = 0;     // What shares are of: `total`, but with negative weights counted as positive.
  int64_t complete = 0;  // The part of `total` whose stack reached its root.
  int64_t waiting = 0;
  uint64_t lost = 0;
  std::vector<std::string> facts;     // The first is the headline.
  std::vector<std::string> warnings;  // Incomplete stacks, lost samples and unsampled time, with reasons.
  std::vector<std::string> notes;     // The profile's own.
};

inline constexpr std::string_view kNoAllocations =
    "no allocation was sampled: there were few, or --alloc cannot see them; it follows the JVM, PHP, Erlang, "
    "and malloc in a command that it starts";

Overview overview_of(const Selection& selection);
std::string render(const Overview& overview, const Terminal& terminal, Style facts = Style::bold);

}  // namespace hotline
