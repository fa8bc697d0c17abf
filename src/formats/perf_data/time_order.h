#pragma once

#include <functional>
#include <vector>

#include "base/clock.h"
#include "formats/perf_data/record_stream.h"

namespace hotline::perf_data {

struct TimedRecord {
  Nanoseconds time = 0;
  size_t event = 0;
  Record record;
};

// Puts records in order of time. perf copies each CPU's buffer in turn and then marks the end of a round,
// so nothing that follows a mark is older than the newest record before the previous one.
class TimeOrder {
 public:
  explicit TimeOrder(std::function<void(const TimedRecord&)> deliver) : deliver_(std::move(deliver)) {}

  void add(TimedRecord timed);
  void end_round() { deliver_until(std::exchange(newest_of_last_round_, newest_)); }
  void finish() { deliver_until(UINT64_MAX); }

 private:
  void deliver_until(Nanoseconds time);

  std::function<void(const TimedRecord&)> deliver_;
  std::vector<TimedRecord> waiting_;
  size_t waiting_bytes_ = 0;
  Nanoseconds newest_ = 0;
  Nanoseconds newest_of_last_round_ = 0;
};

}  // namespace hotline::perf_data
