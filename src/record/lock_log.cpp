#include "record/lock_log.h"

#include <algorithm>
#include <bit>

namespace hotline {
namespace {

// We hear late of a wake-up if no CPU is free, so a hold is trusted no farther than this beyond its readings.
constexpr int64_t kFarthestReach = 200 * kMicrosecond;
constexpr size_t kMostExamples = 64;
constexpr size_t kEnoughExamples = 4;
// About how long one is that no poll has found.
constexpr Nanoseconds kMissedSleep = 150 * kMicrosecond;
// Threads that get a CPU before one that was woken earlier.
constexpr ptrdiff_t kMostOvertaking = 8;
// Between finding a waiter and reading its lock.
constexpr Nanoseconds kLongestWalk = 5 * kMillisecond;

int octave_of(Nanoseconds length) { return static_cast<int>(std::bit_width(length / (50 * kMicrosecond))); }

}  // namespace

std::pair<Nanoseconds, Nanoseconds> LockLog::between_wake_ups(const Reading& reading) const {
  if (reading.is_unwatched) return {reading.time, reading.time};
  const auto next = std::ranges::upper_bound(wake_ups_, reading.time, {}, &WakeUp::latest);
  Nanoseconds end = INT64_MAX;
  for (auto each = next; each != wake_ups_.end() && each - next < kMostOvertaking; ++each)
    end = std::min(end, each->earliest);
  if (end + kWakeUpTime < reading.time) return {reading.time, reading.time};
  return {std::max(next == wake_ups_.begin() ? 0 : next[-1].latest, reading.contended_since), end};
}

void LockLog::place_holders(const Histories& histories, Nanoseconds known_until, std::minstd_rand& random) {
  std::ranges::sort(wake_ups_, {}, &WakeUp::latest);
  const ThreadHistory unseen;
  Unplaced unplaced;
  for (size_t first = 0, end = 0; first < readings_.size(); first = end) {
    const LockHolder& holder = readings_[first].holder;
    for (++end; end < readings_.size() && readings_[end].holder == holder &&
                !readings_[end - 1].is_unwatched &&
                between_wake_ups(readings_[end]).first <= readings_[end - 1].until;) {
      ++end;
    }
    if (holder.tid == 0) continue;
    const auto history = histories.find(holder.tid);
    place_hold(first, end, history == histories.end() ? unseen : history->second, known_until, unplaced);
  }
  for (const auto& [reading, likeness] : unplaced) {
    // A tracer may take so few samples that there is little to borrow from.
    const auto alike = examples_.find(likeness);
    if (!likeness.first && (alike == examples_.end() || alike->second.size() < kEnoughExamples))
      place_in_streak(*reading, histories);
    if (!reading->place) borrow_place(*reading, likeness, random);
  }
  for (auto& [likeness, places] : examples_) {
    while (places.size() > kMostExamples) places.pop_front();
  }
}

void LockLog::place_hold(size_t first, size_t end, const ThreadHistory& history, Nanoseconds known_until,
                         Unplaced& unplaced) {
  Nanoseconds begun = between_wake_ups(readings_[first]).first;
  Nanoseconds ended = between_wake_ups(readings_[end - 1]).second;
  if (first != 0) begun = std::max(begun, readings_[first - 1].until);
  if (end != readings_.size()) ended = std::min(ended, readings_[end].time);
  const int64_t first_read = history.run_time(readings_[first].time);
  const int64_t last_read = history.run_time(readings_[end - 1].until);
  const int64_t from =
      first_read - std::clamp(first_read - history.run_time(begun), least_reach_, kFarthestReach);
  const int64_t until =
      last_read + std::clamp(history.run_time(ended) - last_read, least_reach_, kFarthestReach);

  for (Reading& reading : std::span(readings_).subspan(first, end - first)) {
    if (reading.time > known_until || std::exchange(reading.is_placed, true)) continue;
    const ThreadHistory::Absence* sleep = history.sleep_at(reading.time);
    const bool slept = sleep != nullptr || reading.holder_slept;
    const Place* place = !slept ? history.sample_near(history.run_time(reading.time), from, until)
                         : sleep != nullptr && sleep->place ? &*sleep->place
                                                            : nullptr;
    const Likeness likeness{slept, octave_of(!slept             ? until - from
                                             : sleep != nullptr ? sleep->sleep
                                                                : kMissedSleep)};
    if (place == nullptr) {
      unplaced.emplace_back(&reading, likeness);
      continue;
    }
    reading.place = *place;
    if (sleep == nullptr || !sleep->goes_on) examples_[likeness].push_back({*place});
  }
}

// Some waiters wake by a timer, which cuts a long hold into pieces. A thread that every reading finds holding
// the lock, for many ticks on end, is hardly ever outside it.
void LockLog::place_in_streak(Reading& reading, const Histories& histories) const {
  constexpr ptrdiff_t kFarthest = 64;
  constexpr ptrdiff_t kLeastReadings = 5;
  constexpr int64_t kLeastLength = 8 * kMillisecond;
  const auto history = histories.find(reading.holder.tid);
  if (history == histories.end()) return;
  const Reading* first = &reading;
  const Reading* last = &reading;
  while (first != &readings_.front() && &reading - first < kFarthest && first[-1].holder == reading.holder)
    --first;
  while (last != &readings_.back() && last - &reading < kFarthest && last[1].holder == reading.holder) ++last;
  const ThreadHistory& thread = history->second;
  const int64_t from = thread.run_time(first->time);
  const int64_t until = thread.run_time(last->until);
  if (last - first + 1 < kLeastReadings || until - from < kLeastLength) return;
  if (const Place* place = thread.sample_near(thread.run_time(reading.time), from, until))
    reading.place = *place;
}

// From holds of that length, or else of the nearest within a factor of four; the holder's own, if it has
// enough.
void LockLog::borrow_place(Reading& reading, Likeness likeness, std::minstd_rand& random) {
  // A sample very near a reading may yet lie outside the lock, so no single one may decide much.
  constexpr int kMostLoans = 40;
  for (const int step : {0, -1, 1, -2, 2}) {
    const auto alike = examples_.find({likeness.first, likeness.second + step});
    if (alike == examples_.end() || alike->second.empty()) continue;
    std::deque<Example>& examples = alike->second;
    const auto is_own = [&](const Example& each) { return each.place.sample.thread == reading.owner; };
    auto own = static_cast<size_t>(std::ranges::count_if(examples, is_own));
    if (own < kEnoughExamples) own = 0;
    size_t left = std::uniform_int_distribution<size_t>(0, (own != 0 ? own : examples.size()) - 1)(random);
    const auto chosen = std::ranges::find_if(
        examples, [&](const Example& each) { return (own == 0 || is_own(each)) && left-- == 0; });
    reading.place = chosen->place;
    if (!likeness.first && ++chosen->loans == kMostLoans) examples.erase(chosen);
    return;
  }
}

std::span<const LockLog::Reading> LockLog::during(Nanoseconds from, Nanoseconds until) const {
  const auto first = std::ranges::lower_bound(readings_, from, {}, &Reading::until);
  const auto end = std::ranges::upper_bound(first, readings_.end(), until, {}, &Reading::time);
  const bool is_just_after = first == end && end != readings_.end() && end->time < from + kLongestWalk;
  return {first, is_just_after ? end + 1 : end};
}

void LockLog::forget_before(Nanoseconds time) {
  const auto later = std::ranges::upper_bound(readings_, time, {}, &Reading::time);
  if (later != readings_.begin()) readings_.erase(readings_.begin(), later - 1);
  const auto next = std::ranges::upper_bound(wake_ups_, time, {}, &WakeUp::latest);
  if (next != wake_ups_.begin()) wake_ups_.erase(wake_ups_.begin(), next - 1);
}

}  // namespace hotline
