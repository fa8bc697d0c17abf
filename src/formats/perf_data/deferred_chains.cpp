#include "formats/perf_data/deferred_chains.h"

namespace hotline::perf_data {

void DeferredChains::release(KernelVisit& visit) {
  for (const TimedRecord& sample : std::exchange(visit.samples, {})) deliver_(sample, visit.frames);
}

DeferredChains::KernelVisit& DeferredChains::visit_of(uint32_t tid, uint64_t cookie) {
  KernelVisit& visit = latest_[tid];
  if (visit.cookie != cookie) {
    release(visit);
    visit = {cookie};
  }
  return visit;
}

void DeferredChains::add_sample(uint32_t tid, uint64_t cookie, const TimedRecord& sample) {
  KernelVisit& visit = visit_of(tid, cookie);
  visit.samples.push_back(sample);
  if (!visit.frames.empty()) release(visit);
}

void DeferredChains::add_chain(uint32_t tid, const Record& record) {
  ByteReader body = record.body();
  KernelVisit& visit = visit_of(tid, body.u64());
  visit.frames.clear();
  for (ByteReader chain(body.take_array(body.u64(), 8)); !chain.at_end();) {
    if (const Address frame = chain.u64(); frame < PERF_CONTEXT_MAX) visit.frames.push_back(frame);
  }
  release(visit);
}

void DeferredChains::end_thread(uint32_t tid) {
  if (auto ended = latest_.extract(tid)) release(ended.mapped());
}

void DeferredChains::finish() {
  for (auto& [tid, visit] : latest_) release(visit);
}

}  // namespace hotline::perf_data
