#include "process/page_cache.h"

#include <algorithm>
#include <utility>

namespace hotline {

const PageCache::Page* PageCache::page_at(Address start) const {
  constexpr size_t kMaxPages = 128;
  if (const auto known = pages_.find(start); known != pages_.end()) return known->second.get();
  auto page = std::make_unique_for_overwrite<Page>();
  if (!live_.read_into(start, *page)) return nullptr;
  if (pages_.size() == kMaxPages) pages_.clear();
  return pages_.emplace(start, std::move(page)).first->second.get();
}

bool PageCache::read_into(Address address, std::span<uint8_t> out) const {
  was_read_ = true;
  if (out.size() > kPageSize) return live_.read_into(address, out);
  while (!out.empty()) {
    const size_t offset = address % kPageSize;
    const Page* page = page_at(address - offset);
    if (page == nullptr) return false;
    const size_t size = std::min(out.size(), kPageSize - offset);
    std::copy_n(page->begin() + offset, size, out.begin());
    address += size;
    out = out.subspan(size);
  }
  return true;
}

void PageCache::forget() {
  if (std::exchange(was_read_, false)) pages_.clear();
}

}  // namespace hotline
