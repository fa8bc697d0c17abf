#include "record/thread_history.h"

#include <algorithm>

namespace hotline {

void ThreadHistory::add_absence(Absence absence) {
  if (!absences_.empty()) {
    const Absence& last = absences_.back();
    absence.from = std::max(absence.from, last.until);
    absence.earlier = last.earlier + (last.until - last.from);
  }
  if (absence.from < absence.until) absences_.push_back(std::move(absence));
}

const ThreadHistory::Absence* ThreadHistory::latest_absence(Nanoseconds time) const {
  const auto next = std::ranges::upper_bound(absences_, time, {}, &Absence::from);
  return next == absences_.begin() ? nullptr : &next[-1];
}

const ThreadHistory::Absence* ThreadHistory::sleep_at(Nanoseconds time) const {
  const Absence* absence = latest_absence(time);
  return absence != nullptr && time <= absence->until && absence->sleep != 0 ? absence : nullptr;
}

int64_t ThreadHistory::run_time(Nanoseconds time) const {
  const Absence* absence = latest_absence(time);
  return static_cast<int64_t>(
      absence == nullptr ? time : time - absence->earlier - (std::min(time, absence->until) - absence->from));
}

const ThreadHistory::Place* ThreadHistory::sample_near(int64_t wanted, int64_t first, int64_t last) const {
  const auto time_of = [&](const auto& sample) { return run_time(sample.first); };
  const auto next = std::ranges::lower_bound(samples_, wanted, {}, time_of);
  const bool has_later = next != samples_.end() && time_of(*next) <= last;
  const bool has_earlier = next != samples_.begin() && time_of(next[-1]) >= first;
  if (has_earlier && (!has_later || wanted - time_of(next[-1]) < time_of(*next) - wanted))
    return &next[-1].second;
  return has_later ? &next->second : nullptr;
}

}  // namespace hotline
