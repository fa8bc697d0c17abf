#include "capture/perf/period_dither.h"

#include <algorithm>
#include <utility>

namespace hotline {

PeriodDither::PeriodDither(Nanoseconds nominal, size_t timers, uint32_t seed)
    : nominal_(nominal), random_(seed) {
  constexpr Nanoseconds kShortestKernelPeriod = 10 * kMicrosecond;
  // Well clear of the nominal rate, because programs like round numbers too. In pairs that average to it.
  constexpr double kLeastDeviation = 0.08;
  // Each pair draws from a part of the range of its own, so that few beat with any one loop.
  const size_t pairs = (timers + 1) / 2;
  const double part = (0.2 - kLeastDeviation) / static_cast<double>(pairs);
  std::uniform_real_distribution<double> within_part(0, part);
  double deviation = 0;
  for (size_t index = 0; index < timers; ++index) {
    const size_t pair = index / 2;
    deviation = index % 2 == 0 ? kLeastDeviation + static_cast<double>(pair) * part + within_part(random_)
                               : -deviation;
    const auto period = static_cast<Nanoseconds>(static_cast<double>(nominal) / (1 + deviation));
    // No two are equal, since a sample tells its timer by its period.
    timers_.push_back({.period = std::max(period, kShortestKernelPeriod) / timers * timers + timers + index,
                       .threshold = static_cast<int64_t>(draw_below(nominal))});
  }
}

void PeriodDither::begin_next_turn(Nanoseconds now) {
  previous_ = std::exchange(current_, next());
  turn_start_ = now;
}

int64_t PeriodDither::weigh(Nanoseconds time) {
  Timer& timer = timers_[timer_at(time)];
  timer.error += std::abs(static_cast<int64_t>(timer.period - nominal_));
  if (timer.error <= timer.threshold) return 1;
  timer.error -= static_cast<int64_t>(nominal_);
  timer.threshold = static_cast<int64_t>(draw_below(nominal_));
  return timer.period > nominal_ ? 2 : 0;
}

}  // namespace hotline
