#include "process/own_ids.h"

#include <absl/container/flat_hash_set.h>

#include "process/procfs.h"

namespace hotline {

OwnIds::OwnIds(uint32_t pid, Machine& machine) : machine_(machine) {
  const auto status = ProcessStatus::read(pid, machine);
  differ_ = status && status->numbers("NSpid").size() > 1;
}

uint32_t OwnIds::own_id_of(uint32_t tid) const {
  if (!differ_) return tid;
  const auto status = ProcessStatus::read(tid, machine_);
  return status ? status->own_id() : 0;
}

uint32_t OwnIds::thread_with(uint32_t own_id) const {
  if (!differ_) return own_id;
  const auto found = by_own_id_.find(own_id);
  return found != by_own_id_.end() ? found->second : 0;
}

void OwnIds::learn(std::span<const uint32_t> living_threads) {
  absl::flat_hash_set<uint32_t> unknown(living_threads.begin(), living_threads.end());
  absl::erase_if(by_own_id_, [&](const auto& known) { return unknown.erase(known.second) == 0; });
  for (const uint32_t tid : living_threads) {
    if (const uint32_t own_id = unknown.contains(tid) ? own_id_of(tid) : 0) by_own_id_[own_id] = tid;
  }
}

}  // namespace hotline
