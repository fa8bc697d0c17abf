#include "formats/perf_data/time_order.h"

#include <algorithm>

namespace hotline::perf_data {
namespace {

// For a file that marks no rounds.
constexpr size_t kMostWaitingBytes = 128 << 20;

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
  auto next = records.begin();
  for (; next != records.end() && next->time <= time; ++next) {
    waiting_bytes_ -= memory_held_by(*next);
    deliver_(*next);
  }
  records.erase(records.begin(), next);
  waiting_ = std::move(records);
}

}  // namespace hotline::perf_data
