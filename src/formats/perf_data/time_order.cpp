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
  // Should a record prove damaged, all that follow it go with it: they may depend on those between.
  std::vector<TimedRecord> records = std::exchange(waiting_, {});
  std::ranges::stable_sort(records, {}, &TimedRecord::time);
  const std::span due(records.begin(), std::ranges::upper_bound(records, time, {}, &TimedRecord::time));
  for (size_t i = 0; i < due.size(); ++i) {
    // Unwinding reads a stack a word at a time, and would wait for each cache line in turn.
    if (i + 1 < due.size()) {
      const Bytes next = due[i + 1].record.bytes;
      prefetch(next.first(std::min(next.size(), kUsualStackDepth)));
      prefetch(next.last(1));
    }
    waiting_bytes_ -= memory_held_by(due[i]);
    deliver_(due[i]);
  }
  records.erase(records.begin(), records.begin() + std::ssize(due));
  waiting_ = std::move(records);
}

}  // namespace hotline::perf_data
