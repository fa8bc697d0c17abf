#pragma once

#include <bitset>

#include "runtimes/php/layout.h"
#include "runtimes/php/memory/allocator.h"

// PHP's heap (Zend/zend_alloc.c) is a ring of aligned 2 MB chunks, and a list of larger, "huge" blocks. A
// chunk's first page says which of its others are in use, and maps them into runs: each is one large block,
// or a row of small ones of the same size.

namespace hotline::php {

inline constexpr uint64_t kChunkSize = 2 << 20;
inline constexpr uint32_t kChunkPages = kChunkSize / kPageSize;
inline constexpr uint64_t kLargestHeap = uint64_t{1} << 44;

constexpr Address chunk_of(Address address) { return address - address % kChunkSize; }
constexpr uint32_t page_of(Address address) { return address % kChunkSize / kPageSize; }

// zend_mm_page_info. A large run has one for its first page alone.
struct PageInfo {
  static constexpr uint32_t kSmall = 1U << 31;
  static constexpr uint32_t kLarge = 1U << 30;  // With kSmall: a later page of a small run.
  static constexpr uint32_t kPlaceShift = 16;

  bool is_small() const { return (bits & kSmall) != 0; }
  uint32_t large_pages() const { return (bits & (kSmall | kLarge)) == kLarge ? bits % (2 * kChunkPages) : 0; }
  uint8_t bin() const { return bits % 32; }  // The class of a small run's size.
  uint32_t place_in_run() const {
    return is_small() && (bits & kLarge) != 0 ? (bits >> kPlaceShift) % kChunkPages : 0;
  }

  uint32_t bits = 0;
};

// What one snapshot has of the heap.
struct HeapView {
  struct Chunk {
    Address start = 0;
    std::bitset<kChunkPages> used;
    std::vector<PageInfo> map;  // Empty unless it was copied.
  };
  // The first word of a small run that was drawn by lot. In a free block, it points to the next.
  struct Probe {
    Address run = 0;
    Address word = 0;
  };

  // `vm_stack` is the executor's. `allocator` has the process's addresses.
  static void copy(Recipe& recipe, Recipe::Value vm_stack, const Allocator& allocator);
  // Nothing unless the heap is well formed.
  static std::optional<HeapView> read(const Snapshot& snapshot, Address vm_stack, const Allocator& allocator);

  Address size_address = 0;
  uint64_t size = 0;  // As memory_get_usage() gives it,
  uint64_t peak = 0;  // and memory_get_peak_usage().
  Range taken;        // At a breakpoint: the new run or huge block.
  // It has all chunks and huge blocks. Otherwise it has just the first chunk, and that of `taken`.
  bool is_census = false;
  std::vector<Chunk> chunks;
  std::vector<Range> huge_blocks;
  std::vector<Probe> probes;
};

}  // namespace hotline::php
