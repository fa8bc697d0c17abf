#pragma once

#include <map>
#include <span>

#include "base/address.h"
#include "formats/perf_data/time_order.h"

namespace hotline::perf_data {

// Holds samples whose user frames come later: the kernel unwinds once, when the thread returns to user mode,
// for all samples that carry that cookie.
class DeferredChains {
 public:
  // `user_frames` are empty if they never came.
  using Deliver = std::function<void(const TimedRecord& sample, std::span<const Address> user_frames)>;

  explicit DeferredChains(Deliver deliver) : deliver_(std::move(deliver)) {}

  void add_sample(uint32_t tid, uint64_t cookie, const TimedRecord& sample);
  void add_chain(uint32_t tid, const Record& record);
  // Gives up waiting: the thread, or its program, has ended.
  void end_thread(uint32_t tid);
  void finish();

 private:
  struct KernelVisit {
    uint64_t cookie = 0;
    std::vector<TimedRecord> samples;
    std::vector<Address> frames;
  };

  KernelVisit& visit_of(uint32_t tid, uint64_t cookie);
  void release(KernelVisit& visit);

  Deliver deliver_;
  std::map<uint32_t, KernelVisit> latest_;  // By thread.
};

}  // namespace hotline::perf_data
