#include "formats/perf_data/time_order.h"

#include <algorithm>

#include "base/prefetch.h"

namespace hotline::perf_data {
namespace {

// For a file that marks no rounds.
constexpr size_t kMostWaitingBytes = 128 << 20;
constexpr size_t kUsualStackDepth = 9 << 10;

size_t memory_held_by(const TimedRecord& timed) {
  return sizeof timed + (timed.record.storage ? timed.record.bytes.size() : 0);
}

}  // namespace

void TimeOrder::add(TimedRecord timed) {
  // What perf found at its start, and all records of a file without times.
  if (timed.time == 0) return deliver_(timed);
  newest_ = std::max(newest_, timed.time);
  waiting_bytes_ += memory_held_by(timed);
  waiting_.push_back(std::move(timed));
  if (waiting_bytes_ < kMostWaitingBytes) return;
  std::ranges::stable_sort(waiting_, {}, &TimedRecord::time);
  deliver_until(waiting_[waiting_.size() / 2].time);
}

void TimeOrder::deliver_until(Nanoseconds time) {
  std::ranges::stable_sort(waiting_, {}, &TimedRecord::time);
  const auto end = std::ranges::upper_bound(waiting_, time, {}, &TimedRecord::time);
  const std::vector<TimedRecord> due(std::make_move_iterator(waiting_.begin()), std::make_move_iterator(end));
  waiting_.erase(waiting_.begin(), end);
  for (const TimedRecord& timed : due) waiting_bytes_ -= memory_held_by(timed);
  for (size_t i = 0; i < due.size(); ++i) {
    // Unwinding reads a stack a word at a time, and would wait for each cache line in turn.
    if (i + 1 < due.size()) {
      const Bytes next = due[i + 1].record.bytes;
      prefetch(next.first(std::min(next.size(), kUsualStackDepth)));
      prefetch(next.last(1));
    }
    deliver_(due[i]);
  }
}

}  // namespace hotline::perf_data
