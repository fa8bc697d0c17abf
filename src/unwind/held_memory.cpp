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

std::vector<Sample> HeldMemory::held() const {
  std::vector<Sample> samples;
  samples.reserve(blocks_.size());
  for (const auto& [start, block] : blocks_) samples.push_back(block.sample);
  return samples;
}

std::vector<Sample> HeldMemory::take_samples() {
  std::vector<Sample> samples = marked_ ? std::move(*marked_) : held();
  *this = {};
  std::ranges::sort(samples, {}, &Sample::time);
  return samples;
}

}  // namespace hotline
