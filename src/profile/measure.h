#pragma once

#include "profile/profile.h"

// Whether the figures of two profiles mean the same.

namespace hotline {

// True also if either does not say. How perf was told to take its samples, as in "cycles:pp", plays no part.
bool is_same_event(const Header& first, const Header& second);

// What a sample of the first stands for, in samples of the second. 1 unless both say.
double period_ratio(const Header& first, const Header& second);

// For files, which hold it as an integer.
uint64_t whole_event_period(const Header& header);

}  // namespace hotline
