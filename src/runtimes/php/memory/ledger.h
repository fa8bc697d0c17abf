#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "profile/profile.h"
#include "runtimes/php/memory/heap_view.h"

namespace hotline::php {

// A heap's size at one instant, by who holds it.
struct Holdings {
  int64_t unexplained() const { return earlier + missed + reused + unseen; }

  int64_t total = 0;
  std::vector<Sample> samples;
  int64_t earlier = 0;  // Taken before the breakpoints were set.
  int64_t missed = 0;   // Taken with no hit.
  int64_t reused = 0;   // Small blocks in the place of freed ones, which takes no page.
  int64_t unseen = 0;   // Of the peak, between two snapshots.
};

// Who has taken each page and huge block of one heap. Hits tell that, and each census what has been freed.
//
// A page of small blocks stays in use when they are freed. The heap's size tells how many bytes those are,
// and the probes whose. Once freed, they are never their taker's again, since any line may refill them.
//
// Where hits were missed, the next one of each size is a sample of them. It takes over the runs of that size
// that have come without a hit, if its stack was seen before them too, and keeps what it takes.
class Ledger {
 public:
  // With a sample, `view.taken` is its stack's.
  void update(const HeapView& view, const Sample* taker);
  // Right after a census. Nothing if that has caught the heap in the middle of a change.
  std::optional<Holdings> holdings(uint64_t size) const;

 private:
  enum : uint32_t { kNobody, kEarlier, kMissed, kFirstTaker };
  // Classes of size. Those of small blocks come first, and those of large ones last.
  static constexpr uint8_t kUnknownSize = 32;
  static constexpr uint8_t kHuge = UINT8_MAX;
  using Update = uint64_t;  // Counted from 1.

  // Amounts are in bytes.
  struct Owner {
    int64_t held() const { return small + large; }
    int64_t kept_small() const { return std::max<int64_t>(small - ever_free(), 0); }
    // A line that frees what it takes, round after round, has emptied its newest pages each time.
    int64_t ever_free() const { return std::max(free, emptied + std::min(free, fresh)); }

    Sample sample;
    Update first_seen = 0;
    uint64_t hits = 0;
    int64_t taken = 0;
    int64_t small = 0;
    int64_t large = 0;
    int64_t emptied = 0;  // Of `small`.
    int64_t fresh = 0;    // Taken since any was last found free.
    // Since the slack last moved.
    int64_t free = 0;
    uint32_t probes = 0;
    uint32_t free_probes = 0;
  };

  struct Page {
    uint32_t owner = kNobody;
    Update last_free = 0;  // When it was last seen so, if it came without a hit.
    uint8_t size = kUnknownSize;
    bool starts_run = false;

    bool is_small() const { return size < kUnknownSize; }
    bool is_large() const { return size > kUnknownSize; }
    bool is_orphan() const { return owner == kMissed && starts_run; }
    bool operator==(const Page&) const = default;
  };
  struct Chunk {
    Address start = 0;
    Update last_seen = 0;
    std::bitset<kChunkPages> used;
    std::array<Page, kChunkPages> pages;
  };
  struct HugeBlock {
    Page as_page;
    uint64_t size = 0;
  };

  uint32_t owner_of(const Sample& sample);
  Page unclaimed_page(Update last_free) const { return {last_census_ == 0 ? kEarlier : kMissed, last_free}; }
  void book(const Page& page, int64_t bytes);
  void set(Chunk& chunk, uint32_t index, const Page& to);
  void take(Range block, const Sample& sample);
  void adopt_orphans(const Page& taken);
  void apply_used(Chunk& chunk, const std::bitset<kChunkPages>& used);
  void apply_map(Chunk& chunk, std::span<const PageInfo> map);
  void apply_census(const HeapView& view);
  const Page* page_at(Address address) const;
  void apply_probes(const HeapView& view);

  std::vector<Owner> owners_{kFirstTaker};
  absl::flat_hash_map<std::pair<StackId, StringId>, uint32_t> takers_;  // By stack and task.
  absl::node_hash_map<Address, Chunk> chunks_;
  absl::flat_hash_map<Address, HugeBlock> huge_blocks_;
  absl::btree_set<std::tuple<uint8_t, Update, Address>> orphans_;  // By size and last_free.
  Update updates_ = 0;
  Update last_census_ = 0;
  int64_t held_ = 0;
  int64_t slack_ = 0;  // Held, but not in use.
  std::vector<uint32_t> probed_;
};

}  // namespace hotline::php
