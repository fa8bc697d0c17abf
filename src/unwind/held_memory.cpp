#include "unwind/held_memory.h"

#include <algorithm>

namespace hotline {

void HeldMemory::take(Address start, uint64_t size, const Sample& sample) {
  size = std::max<uint64_t>(size, 1);
  release(start, size);
  blocks_[start] = {start + size, sample};
}

void HeldMemory::release(Address start, uint64_t size) {
  auto first = blocks_.lower_bound(start);
  if (first != blocks_.begin() && std::prev(first)->second.end > start) --first;
  blocks_.erase(first, start + size < start ? blocks_.end() : blocks_.lower_bound(start + size));
}

std::optional<Sample> HeldMemory::withdraw(Address start) {
  const auto found = blocks_.extract(start);
  return found ? std::optional(found.mapped().sample) : std::nullopt;
}

std::vector<Sample> HeldMemory::take_samples() {
  std::vector<Sample> samples = std::exchange(added_, {});
  for (const auto& [start, block] : blocks_) samples.push_back(block.sample);
  reported_ = std::exchange(blocks_, {});
  std::ranges::sort(samples, {}, &Sample::time);
  return samples;
}

void HeldMemory::carry_over(const std::function<Sample(const Sample&)>& renew) {
  blocks_ = std::exchange(reported_, {});
  for (auto& [start, block] : blocks_) block.sample = renew(block.sample);
}

}  // namespace hotline
