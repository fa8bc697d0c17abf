#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

namespace hotline::malloc_agent {

// The sampled blocks that have not been freed. It takes no lock, and all zeros is empty.
class SampledBlocks {
 public:
  // All that most frees cost. It reads a byte for each 256 of the heap, which so takes little of the cache.
  bool may_contain(uint64_t block) const {
    return filter_[in_filter(block)].load(std::memory_order_relaxed) != 0;
  }
  uint32_t size() const { return size_; }

  // False if there is no room.
  bool insert(uint64_t block) {
    // It is there if it was freed in a way that we do not see.
    if (replace(block, disguised(block), disguised(block))) return true;
    if (!replace(block, 0, disguised(block))) return false;
    count(block, 1);
    return true;
  }

  bool erase(uint64_t block) {
    if (!replace(block, disguised(block), 0)) return false;
    count(block, -1);
    return true;
  }

 private:
  static constexpr size_t kFilterSize = 128 << 10;
  static constexpr int kBucketBits = 11;
  static constexpr size_t kBucketSize = 16;

  static size_t in_filter(uint64_t block) { return block / 256 % kFilterSize; }
  // A leak checker or a conservative collector would take the plain address for a reference.
  static uint64_t disguised(uint64_t block) { return ~block; }

  // A full bucket spills into the next.
  bool replace(uint64_t block, uint64_t old, uint64_t with) {
    const size_t bucket = block * 0x9e3779b97f4a7c15 >> (64 - kBucketBits);
    for (std::atomic<uint64_t>& slot : std::span(&slots_[bucket * kBucketSize], 2 * kBucketSize)) {
      uint64_t expected = old;
      if (slot.load(std::memory_order_relaxed) == old && slot.compare_exchange_strong(expected, with))
        return true;
    }
    return false;
  }

  // A count that has reached its limit stays there.
  void count(uint64_t block, int change) {
    size_ += change;
    std::atomic<uint8_t>& counter = filter_[in_filter(block)];
    for (uint8_t old = counter; old != UINT8_MAX && !counter.compare_exchange_weak(old, old + change);) {
    }
  }

  std::atomic<uint32_t> size_;
  alignas(64) std::array<std::atomic<uint8_t>, kFilterSize> filter_;
  std::array<std::atomic<uint64_t>, ((1 << kBucketBits) + 1) * kBucketSize> slots_;
};

}  // namespace hotline::malloc_agent
