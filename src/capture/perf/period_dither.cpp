#include "capture/perf/period_dither.h"

#include <algorithm>
#include <utility>

namespace hotline {

PeriodDither::PeriodDither(Nanoseconds nominal, size_t timers, uint32_t seed)
    : nominal_(nominal), random_(seed) {
  constexpr Nanoseconds kShortestKernelPeriod = 10 * kMicrosecond;
  // Well clear of the nominal rate, because programs like round numbers too. In pairs that average to it.
  std::uniform_real_distribution<double> deviations(0.08, 0.2);
  double deviation = 0;
  while (timers_.size() < timers) {
    deviation = timers_.size() % 2 == 0 ? deviations(random_) : -deviation;
    const auto period = static_cast<Nanoseconds>(static_cast<double>(nominal) / (1 + deviation));
    timers_.push_back({.period = std::max(period, kShortestKernelPeriod),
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
