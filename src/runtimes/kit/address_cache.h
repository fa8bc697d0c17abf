#pragma once

#include <absl/container/flat_hash_map.h>

#include "base/address.h"

namespace hotline::kit {

// What was read from a VM, by address. VMs free things and reuse their addresses, so each value is kept with
// a proof, and is found only by a sample for which that proof holds. What proves it is the VM's own affair: a
// version number that the sample has copied, a count of restarts, a lease on a clock.
//
// Pointers last until the next keep() or trim().
template <typename Value, typename Proof, typename Key = Address>
class AddressCache {
 public:
  struct Entry {
    Value value;
    Proof proof;
  };

  Value* find(const Key& key, const Proof& sampled) {
    Entry* entry = unproven(key);
    return entry != nullptr && entry->proof == sampled ? &entry->value : nullptr;
  }
  // For a proof that takes more than a comparison.
  Entry* unproven(const Key& key) {
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : &found->second;
  }
  void prefetch(const Key& key) const { entries_.prefetch(key); }

  // In place of whatever had that address.
  Entry& keep(const Key& key, Proof proof, Value value) {
    return entries_.insert_or_assign(key, Entry{std::move(value), std::move(proof)}).first->second;
  }

  // These keep memory flat. Call them between samples.
  void trim(size_t most_entries) {
    if (entries_.size() > most_entries) entries_ = absl::flat_hash_map<Key, Entry>();
  }
  template <typename IsDead>
  void drop_if(const IsDead& is_dead) {
    absl::erase_if(entries_, [&](const auto& each) { return is_dead(each.second.proof); });
  }

 private:
  absl::flat_hash_map<Key, Entry> entries_;
};

}  // namespace hotline::kit
