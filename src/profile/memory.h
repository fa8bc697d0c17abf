#pragma once

#include "profile/profile.h"

// The measures of memory, and how their amounts are read.

namespace hotline {

inline constexpr std::string_view kBytes = "bytes";
inline constexpr std::string_view kAllocMeasure =
    "alloc";  // `record --alloc` always gives it, if only empty.
inline constexpr std::string_view kLiveMeasure = "live";
// Of Erlang's processes, each at its largest.
inline constexpr std::string_view kHeapMeasure = "heap";
inline constexpr std::string_view kQueueMeasure = "queue";

inline bool is_in_bytes(const Profile& profile) { return profile.header.unit == kBytes; }

inline bool is_alloc_or_live(std::string_view measure) {
  return measure == kAllocMeasure || measure == kLiveMeasure;
}

// Whether it tells how much there was at one moment, so that two moments of a process do not add up.
bool is_level(std::string_view measure);

// One of Profile::measures, or null.
const Measure* find_measure(const Profile& profile, std::string_view name);

// Of any measure.
bool has_any_sample(const Profile& profile);

// What was allocated, if that is known. In a task, a label is the request's or the Erlang process's.
inline StringId class_of(const Sample& sample) {
  return sample.task == StringId::none ? sample.label : StringId::none;
}

bool has_classes(const Profile& profile);

// The most bytes that one of these samples stands for by chance, as far as they tell: the weight of the tenth
// heaviest. Heavier ones are taken for single large blocks. 0 without samples.
double sampling_step(const std::vector<Sample>& allocations);

// "allocated", "live" or "of heap", to follow an amount.
std::string what_bytes_are(const Header& header);

// "512 B", "1.25 KB" or "340 MB", in powers of 1,000.
std::string bytes_text(double bytes);

}  // namespace hotline
