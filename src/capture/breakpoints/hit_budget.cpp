#include "capture/breakpoints/hit_budget.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace hotline {
namespace {

constexpr double kAllowedOverhead = 0.03;
constexpr double kAllowance = 100 * kMillisecond;
// A span must stay short beside the phases of a program, and each takes the recorder a few wake-ups.
constexpr double kUsualSpan = 20 * kMillisecond;
constexpr double kLongestSpan = 100 * kMillisecond;
constexpr double kShortestWindow = 500 * kMicrosecond;
// A window that saw less of both is void. The next is longer, so that a process that waits lets us sleep.
constexpr double kLeastWork = 500 * kMicrosecond;
constexpr uint64_t kLeastHits = 16;

}  // namespace

HitBudget::HitBudget(HitCost cost, Nanoseconds cpu_time, uint32_t seed)
    : cost_(cost), random_(seed), credit_(kAllowance), credited_until_(cpu_time) {}

// The cost is an estimate, which must not take all of the time.
double HitBudget::work_in(Nanoseconds cpu_time, uint64_t hits) const {
  const auto time = static_cast<double>(cpu_time);
  return std::max(time - static_cast<double>(hits * cost_.cpu_time), time / 5);
}

void HitBudget::grant(uint64_t hits) {
  credit_ = std::max(credit_, 0.0) + static_cast<double>(hits * cost_.pause);
  span_end_ = window_start_ = 0;
}

bool HitBudget::spend(uint64_t hits, Nanoseconds cpu_time) {
  const Nanoseconds used = cpu_time - std::min(cpu_time, std::exchange(credited_until_, cpu_time));
  const double work = work_in(used, hits);
  const auto pause = static_cast<double>(cost_.pause);
  if (work > 0) latest_overhead_ = static_cast<double>(hits) * pause / work;
  credit_ = std::min(credit_ + work * kAllowedOverhead - static_cast<double>(hits) * pause, kAllowance);
  return credit_ < 0;
}

void HitBudget::begin_rest(const HitCounts& counts, Nanoseconds cpu_time) {
  const HitCounts before = std::exchange(counts_, counts);
  const double now = static_cast<double>(cpu_time) - static_cast<double>(counts.hits * cost_.cpu_time);
  if (std::exchange(state_, State::resting) == State::on) return plan_span(now, latest_overhead_, 0);
  credited_until_ = cpu_time;
  const uint64_t hits = counts.hits - before.hits;
  const double work = work_in(counts.time_on - before.time_on, hits);
  if (work <= 0 || (work < kLeastWork && hits < kLeastHits && credit_ <= 0)) {
    weight_ = 0;
    window_ = std::min(2 * window_, kSecond);
    return;
  }
  const double end = std::max({span_end_, now, span_start_ + work});
  weight_ = std::llround((end - span_start_) / work * kWholeHit);
  weight_ = std::max(weight_, kWholeHit + 1);
  plan_span(end, static_cast<double>(hits * cost_.pause) / work, work);
}

void HitBudget::plan_span(double start, double overhead, double last_window) {
  const double windows = std::max(overhead / kAllowedOverhead, 1.0);
  // A window has more work than was asked for if several threads run, or if the recorder is late to end it.
  const double span = std::clamp(windows * last_window, kUsualSpan, kLongestSpan);
  window_ = static_cast<Nanoseconds>(std::max(kUsualSpan / windows, kShortestWindow));
  span_start_ = start;
  span_end_ = start + span;
  window_start_ = start + std::uniform_real_distribution()(random_) * (span - span / windows);
  stays_on_ = windows == 1 || credit_ > 0;
  if (stays_on_) window_start_ = start;
}

Nanoseconds HitBudget::rest_left(Nanoseconds cpu_time) const {
  const double now = static_cast<double>(cpu_time) - static_cast<double>(counts_.hits * cost_.cpu_time);
  return static_cast<Nanoseconds>(std::max(window_start_ - now, 0.0));
}

void HitBudget::end_rest() {
  state_ = stays_on_ ? State::on : State::in_window;
  if (!stays_on_) return;
  weight_ = kWholeHit;
  if (credit_ <= 0) credit_ = kAllowance / 10;
}

}  // namespace hotline
