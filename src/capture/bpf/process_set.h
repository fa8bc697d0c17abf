#pragma once

#include "capture/bpf/sampler_settings.h"
#include "capture/shared_mapping.h"

namespace hotline {

// The subject's processes, as one bit for each process id, shared with the BPF program. That samples nobody
// else, and at each fork gives the child its parent's bit, which also clears that of an id used before.
class ProcessSet {
 public:
  static constexpr size_t kBytes = FAMILY_WORDS * sizeof(uint64_t);

  explicit ProcessSet(SharedMapping bits) : bits_(std::move(bits)) {}

  void add(uint32_t pid) const { word(pid).fetch_or(uint64_t{1} << pid % 64); }
  bool contains(uint32_t pid) const {
    return (word(pid).load(std::memory_order_relaxed) >> pid % 64 & 1) != 0;
  }

 private:
  std::atomic_ref<uint64_t> word(uint32_t pid) const {
    return bits_.counter(pid / 64 % FAMILY_WORDS * sizeof(uint64_t));
  }

  SharedMapping bits_;
};

}  // namespace hotline
