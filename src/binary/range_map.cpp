#include "binary/range_map.h"

#include <algorithm>
#include <queue>

namespace hotline {

RangeMap::RangeMap(std::vector<Range> ranges) {
  std::stable_sort(ranges.begin(), ranges.end(),
                   [](const Range& a, const Range& b) { return a.start < b.start; });
  std::priority_queue<std::pair<uint32_t, uint64_t>> open;  // Index and end.
  auto next = ranges.begin();
  while (next != ranges.end() || !open.empty()) {
    uint64_t position = next == ranges.end() ? UINT64_MAX : next->start;
    if (!open.empty()) position = std::min(position, open.top().second);
    for (; next != ranges.end() && next->start == position; ++next) open.emplace(next->index, next->end);
    while (!open.empty() && open.top().second <= position) open.pop();
    const uint32_t winner = open.empty() ? kGap : open.top().first;
    if (!indices_.empty() && indices_.back() == winner) continue;
    starts_.push_back(position);
    indices_.push_back(winner);
  }
}

std::optional<uint32_t> RangeMap::find(uint64_t address) const {
  const size_t after = std::upper_bound(starts_.begin(), starts_.end(), address) - starts_.begin();
  if (after == 0 || indices_[after - 1] == kGap) return std::nullopt;
  return indices_[after - 1];
}

}  // namespace hotline
