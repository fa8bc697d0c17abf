#pragma once

#include "profile/profile.h"

// What a profile measures, and whether the figures of two mean the same.

namespace hotline {

// One of Profile::measures, which is added if it is new. Throws if it has another unit, or is one too many.
Measure& measure_named(Profile& profile, std::string_view name, std::string_view unit);

// Puts that one of Profile::measures in the place of the header's. False if there is none of that name.
bool choose_measure(Profile& profile, std::string_view name);

// A copy in which that one has been chosen. `profile` stays as it was.
Profile with_only(Profile& profile, std::string_view name);

// True also if either does not say. How perf was told to take its samples, as in "cycles:pp", plays no part.
bool is_same_event(const Header& first, const Header& second);

// What a sample of the first stands for, in samples of the second. 1 unless both say.
double period_ratio(const Header& first, const Header& second);

// For files, which hold it as an integer.
uint64_t whole_event_period(const Header& header);

}  // namespace hotline
