#pragma once

#include <map>

#include "runtimes/php/memory/heap_peak.h"
#include "runtimes/php/vm.h"
#include "unwind/runtime.h"

namespace hotline::php {

// --alloc for one process: sets the breakpoints, and gives the measure `live` the peak of each heap.
class MemoryMeter {
 public:
  // `allocator` has the process's addresses.
  MemoryMeter(RuntimeHost& host, const Vm& vm, const Allocator& allocator)
      : host_(host), vm_(vm), allocator_(allocator) {}

  const Allocator& allocator() const { return allocator_; }
  // Once the recipe is set. False if the process cannot have breakpoints.
  bool set_breakpoints();
  void poll();
  // Any snapshot, once.
  Allocation look_at(const Snapshot& snapshot);
  void on_missed_hits() { may_have_missed_ = true; }
  void end_profile();

 private:
  // It waits for its stack, which is walked after look_at().
  struct Hit {
    uint32_t tid = 0;
    HeapView view;
  };

  std::optional<HeapView> read_heap(const Snapshot& snapshot);
  void earn_hits(uint64_t heap_size);
  void book_latest_hit();

  RuntimeHost& host_;
  const Vm& vm_;
  const Allocator allocator_;
  std::map<uint32_t, HeapPeak> heaps_;  // By thread.
  std::optional<Hit> latest_hit_;
  uint64_t hits_ = 0;
  uint64_t small_hits_ = 0;
  uint64_t largest_size_ = 0;
  uint64_t level_ = 0;  // The size from which growth is next counted.
  uint64_t growth_ = 0;
  Address size_address_ = 0;  // Of the latest heap.
  bool may_have_missed_ = false;
  bool has_met_other_heap_ = false;
};

}  // namespace hotline::php
