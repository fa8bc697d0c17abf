#include "record/short_sleeps.h"

#include <algorithm>
#include <bit>

namespace hotline {

ShortSleeps::Alike& ShortSleeps::of_length(Nanoseconds length) { return by_octave_[std::bit_width(length)]; }

void ShortSleeps::add_caught(const Stack& stack, Nanoseconds length, const Reading& reading,
                             Nanoseconds end) {
  // No sleep is sure to be caught, since the recorder may be held up; and one that barely outlasted its
  // reading must not stand for any number.
  constexpr double kBestOdds = 0.98;
  const Nanoseconds window = std::max(length - std::min(length, reading.delay), length / 8 + 1);
  const double odds =
      std::min(static_cast<double>(window) / static_cast<double>(reading.tick_length + 1), kBestOdds);
  of_length(length).caught.push_back({stack, static_cast<double>(length) * (1 / odds - 1), end});
}

Nanoseconds ShortSleeps::share_out(
    const std::function<void(const Stack&, Nanoseconds, Nanoseconds)>& charge) {
  Nanoseconds unexplained = 0;
  for (const auto& [octave, sleeps] : std::exchange(by_octave_, {})) {
    if (sleeps.caught.empty()) unexplained += sleeps.missed;
    double all_weights = 0;
    for (const Caught& each : sleeps.caught) all_weights += each.weight;
    for (const Caught& each : sleeps.caught) {
      charge(each.stack,
             static_cast<Nanoseconds>(static_cast<double>(sleeps.missed) * each.weight / all_weights),
             each.end);
    }
  }
  return unexplained;
}

}  // namespace hotline
