#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "common/table.h"

namespace hotline::pycount {

// Hands out the slots of this process's table. wire.h says what they hold.
class Counters {
 public:
  // Throws if this process cannot be counted.
  explicit Counters(count::ResultsFile& results);

  // The first of the slots for the code that `record` describes, which flush() writes down.
  uint32_t slots_for(std::string record, uint32_t count);
  // Call it before that code runs.
  void flush();
  int64_t* slot(uint32_t number) const { return slots_ + number; }
  // Safe in a signal handler. `units` is the length of the code whose slots begin at `first_slot`.
  void add_departures(uint32_t first_slot, uint32_t units, uint64_t unit, int64_t times);
  void after_fork();

  count::ResultsFile& results() const { return results_; }
  count::TableHeader& header() const { return table_.header(); }
  void give_up();

 private:
  uint32_t take(uint32_t count);

  count::ResultsFile& results_;
  int64_t* slots_;
  // Among all forks, whose records go to one file.
  std::atomic<uint64_t>& slots_used_;
  UniqueFd file_ = results_.make_table_file();
  count::Table table_{slots_};
  // Never held across a call into Python, which may stop the thread.
  std::mutex mutex_;
  // By the hash of a record. Some programs compile the same text again and again.
  std::unordered_map<size_t, uint32_t> first_slots_;
  std::string unwritten_;
};

// Set once counting has begun.
inline Counters* counters = nullptr;

}  // namespace hotline::pycount
