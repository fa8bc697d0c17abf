#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace hotline {

// Finds rows that are kept elsewhere, and numbered from 1, by their hashes. Unlike a library's hash table it
// can fetch for many look-ups at once, and waiting for memory is most of what merging costs.
class RowIndex {
 public:
  // The number of the row that `is_it`. For a new row it is 0, and the caller sets it before the next call.
  template <typename IsIt>
  uint32_t& find(uint32_t hash, IsIt is_it) {
    if (used_ * 8 > slots_.size() * 5) grow();
    Slot& slot = probe(hash, [&](const Slot& each) { return each.hash == hash && is_it(each.row); });
    if (slot.row == 0) {
      slot.hash = hash;
      ++used_;
    }
    return slot.row;
  }

  // Calls `visit(i)` for each of `hashes` in turn. Well before that, each of `fetch` in turn is given the
  // row that find() is likely to try, or 0, so that it can prefetch one step further.
  template <typename Visit, typename... Fetch>
  [[gnu::always_inline]] void for_each(std::span<const uint32_t> hashes, Visit visit, Fetch... fetch) {
    constexpr size_t kBatch = 64;
    for (size_t start = 0; start < hashes.size(); start += kBatch) {
      const auto batch = hashes.subspan(start, std::min(kBatch, hashes.size() - start));
      uint32_t likely[kBatch];
      for (const uint32_t hash : batch) __builtin_prefetch(&slots_[place_of(hash)]);
      for (size_t i = 0; i < batch.size(); ++i) likely[i] = likely_row(batch[i]);
      const auto fetch_all = [&](auto address_of) __attribute__((always_inline)) {
        for (size_t i = 0; i < batch.size(); ++i) __builtin_prefetch(address_of(likely[i]));
      };
      (fetch_all(fetch), ...);
      for (size_t i = 0; i < batch.size(); ++i) visit(start + i);
    }
  }

 private:
  struct Slot {
    uint32_t hash = 0;
    uint32_t row = 0;
  };

  size_t place_of(size_t hash) const { return hash & (slots_.size() - 1); }

  // Without a branch to mispredict.
  uint32_t likely_row(uint32_t hash) const {
    const Slot first = slots_[place_of(hash)];
    const Slot second = slots_[place_of(hash + 1)];
    return (first.row & -uint32_t{first.hash == hash}) |
           (second.row & -uint32_t{second.hash == hash} & -uint32_t{first.hash != hash});
  }

  template <typename Stops>
  Slot& probe(uint32_t hash, Stops stops) {
    size_t place = place_of(hash);
    while (slots_[place].row != 0 && !stops(slots_[place])) place = place_of(place + 1);
    return slots_[place];
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
      if (slot.row != 0) probe(slot.hash, [](const Slot&) { return false; }) = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  size_t used_ = 0;
};

}  // namespace hotline
