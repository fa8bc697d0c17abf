#include "record/short_sleeps.h"

#include <algorithm>
#include <cmath>

namespace hotline {

void ShortSleeps::add_caught(const Stack& stack, Nanoseconds length, const Reading& reading,
                             Nanoseconds end) {
  // A sleep that barely outlasted its reading would otherwise stand for any number.
  const Nanoseconds window = std::max(length - std::min(length, reading.delay), length / 8);
  if (window >= reading.tick_length || window == 0) return;
  const double odds = static_cast<double>(window) / static_cast<double>(reading.tick_length);
  caught_.push_back({stack, static_cast<double>(length) * (1 / odds - 1), end});
}

Nanoseconds ShortSleeps::share_out(
    const std::function<void(const Stack&, Nanoseconds, Nanoseconds)>& charge) {
  double expected = 0;
  double variance = 0;
  for (const Caught& each : caught_) {
    expected += each.stands_for;
    variance += each.stands_for * each.stands_for;
  }
  // More than chance explains is of some other kind of sleep, too short ever to be caught.
  const double explained = std::min(static_cast<double>(missed_), expected + 3 * std::sqrt(variance));
  for (const Caught& each : std::exchange(caught_, {})) {
    const auto share = std::min(missed_, static_cast<Nanoseconds>(explained * each.stands_for / expected));
    missed_ -= share;
    charge(each.stack, share, each.end);
  }
  return std::exchange(missed_, 0);
}

}  // namespace hotline
