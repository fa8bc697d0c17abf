#pragma once

#include <absl/hash/hash.h>

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace hotline {

// Stands for all that a row holds, so that rows are told apart without fetching them. The index compares 96
// of its bits: among 100 million rows, the chance that any two are confused is about 1 in 10^13. The
// libraries' hashes have only 64.
struct Fingerprint {
  uint64_t first = 0;
  uint64_t second = 0;

  // Differs from run to run, so that no file can crowd one place of the index.
  static Fingerprint seed() { return {absl::HashOf(1), absl::HashOf(2)}; }

  Fingerprint with(Fingerprint part) const {
    return {fold(first ^ part.first, 0x9e3779b97f4a7c15), fold(second ^ part.second, 0xd6e8feb86659fd93)};
  }
  Fingerprint with(uint64_t number) const { return with(Fingerprint{number, number}); }
  Fingerprint with(std::string_view text) const {
    Fingerprint print = with(text.size());
    uint64_t word = 0;
    for (; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
      std::memcpy(&word, text.data(), sizeof word);
      print = print.with(word);
    }
    for (const char each : text) word = word << 8 | static_cast<uint8_t>(each);
    return print.with(word);
  }

  bool operator==(const Fingerprint&) const = default;

 private:
  static uint64_t fold(uint64_t value, uint64_t factor) {
    const auto product = static_cast<unsigned __int128>(value) * factor;
    return static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
  }
};

// Finds rows that are kept elsewhere, and numbered from 1. Unlike a library's hash table it fetches for many
// look-ups at once, and waiting for memory is most of what they cost.
class FingerprintIndex {
 public:
  static constexpr size_t kAhead = 32;

  // The number of that row. For a new one it is what `add` gives.
  template <typename Add>
  uint32_t find(Fingerprint print, Add add) {
    Slot wanted{print.first, static_cast<uint32_t>(print.second)};
    Slot& slot = slot_for(wanted);
    if (slot.number != 0) return slot.number;
    wanted.number = add();
    slot = wanted;
    if (++used_ * 8 > mask_ * 5) grow();
    return wanted.number;
  }

  // Calls `visit(i)` for each of `prints` in turn, having fetched what find() needs for it kAhead turns
  // before.
  template <typename Visit>
  void for_each(std::span<const Fingerprint> prints, Visit visit) const {
    for (size_t i = 0; i < prints.size(); ++i) {
      if (i + kAhead < prints.size()) __builtin_prefetch(&slots_[prints[i + kAhead].first & mask_]);
      visit(i);
    }
  }

  // What find() would give, or else 0; without a branch to mispredict.
  uint32_t guess(Fingerprint print) const {
    const Slot& slot = slots_[print.first & mask_];
    return slot.number & -uint32_t{slot.first == print.first};
  }

 private:
  struct Slot {
    uint64_t first = 0;
    uint32_t second = 0;
    uint32_t number = 0;
  };

  Slot& slot_for(const Slot& wanted) {
    for (size_t place = wanted.first;; ++place) {
      Slot& slot = slots_[place & mask_];
      if ((slot.first == wanted.first && slot.second == wanted.second) || slot.number == 0) return slot;
    }
  }

  [[gnu::noinline]] void grow() {
    mask_ = 2 * mask_ + 1;
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(mask_ + 1))) {
      if (slot.number != 0) slot_for(slot) = slot;
    }
  }

  size_t mask_ = 15;
  std::vector<Slot> slots_ = std::vector<Slot>(mask_ + 1);
  size_t used_ = 0;
};

}  // namespace hotline
