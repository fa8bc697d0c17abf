#include "profile/time_range.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace hotline {

int64_t weight_before(const Header& header, const Sample& sample, double time) {
  const auto middle = static_cast<double>(sample.time);
  if (sample.state != ThreadState::waiting || sample.weight <= 1 || header.period == 0) {
    return middle < time ? sample.weight : 0;
  }
  const auto weight = static_cast<double>(sample.weight);
  const double periods = (time - middle) / static_cast<double>(header.period) + weight / 2;
  return periods >= weight ? sample.weight : std::llround(std::max(periods, 0.0));
}

TimeRange::TimeRange(std::optional<double> from, std::optional<double> to) : from_(from), to_(to) {
  if (!(from.value_or(-INFINITY) < to.value_or(INFINITY))) fail_usage("--from must be less than --to");
}

bool TimeRange::contains(Nanoseconds time) const {
  const double seconds = static_cast<double>(time) / kSecond;
  return seconds >= from_.value_or(-INFINITY) && seconds < to_.value_or(INFINITY);
}

Sample TimeRange::cut(const Header& header, Sample sample) const {
  const int64_t early = weight_before(header, sample, from_.value_or(-INFINITY) * kSecond);
  const int64_t late = sample.weight - weight_before(header, sample, to_.value_or(INFINITY) * kSecond);
  sample.weight -= early + late;
  // What is left of a long wait has a middle of its own.
  const __int128 middle = sample.time + __int128{early - late} * header.period / 2;
  sample.time = static_cast<Nanoseconds>(std::clamp<__int128>(middle, 0, INT64_MAX));
  return sample;
}

}  // namespace hotline
