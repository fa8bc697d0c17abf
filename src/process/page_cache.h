#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <memory>

#include "process/memory.h"

namespace hotline {

// Keeps the pages that were read: a VM's structures lie close together, and a system call costs more than
// a page's copy. It never refreshes one, so keep it briefly, or forget() often.
class PageCache : public Memory {
 public:
  explicit PageCache(const Memory& live) : live_(live) {}

  bool read_into(Address address, std::span<uint8_t> out) const final;
  Nanoseconds now() const final { return live_.now(); }
  void forget();
  bool was_read() const { return was_read_; }  // Since forget().

 private:
  using Page = std::array<uint8_t, kPageSize>;

  const Page* page_at(Address start) const;

  const Memory& live_;
  mutable absl::flat_hash_map<Address, std::unique_ptr<Page>> pages_;
  mutable bool was_read_ = false;
};

}  // namespace hotline
