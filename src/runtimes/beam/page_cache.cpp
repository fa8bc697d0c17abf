#include "runtimes/beam/page_cache.h"

#include <algorithm>

namespace hotline::beam {

bool PageCache::read_into(Address address, std::span<uint8_t> out) const {
  constexpr size_t kMaxPages = 256;
  while (!out.empty()) {
    const size_t offset = address % kPageSize;
    if (pages_.size() >= kMaxPages) pages_.clear();
    const auto [page, is_new] = pages_.try_emplace(address - offset);
    if (is_new) page->second = memory_.read_bytes(page->first, kPageSize);
    const std::optional<std::vector<uint8_t>>& bytes = page->second;
    if (!bytes) return false;
    const size_t size = std::min(out.size(), kPageSize - offset);
    std::copy_n(bytes->data() + offset, size, out.data());
    address += size;
    out = out.subspan(size);
  }
  return true;
}

}  // namespace hotline::beam
