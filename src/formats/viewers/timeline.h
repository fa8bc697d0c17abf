#pragma once

#include "profile/profile.h"

// What the formats that keep threads and time share.

namespace hotline {

struct ThreadSamples {
  ThreadId thread{};
  int64_t weight = 0;
  std::vector<Sample> samples;  // In order of time.
};

// The heaviest first. Throws for a negative weight, which `viewer` cannot show.
std::vector<ThreadSamples> samples_by_thread(const Profile& profile, std::string_view viewer);

// The time that one unit of weight stands for; 0 if it stands for none.
Nanoseconds time_of_unit(const Header& header);

// With its quotes, and printable.
std::string json_text(std::string_view text);

}  // namespace hotline
