#include "runtimes/jitmap/code_table.h"

#include <algorithm>
#include <bit>
#include <span>

#include "base/error.h"

namespace hotline::jitmap {
namespace {

constexpr uint64_t kLargestCode = uint64_t{1} << 40;
constexpr size_t kLongestHistory = 1024;

}  // namespace

void CodeTable::add(Placement placement) {
  if (placement.size == 0 || placement.size > kLargestCode) return;
  if (placements_.size() == kMaxPlacements) fail("it has more than the limit of {} entries", kMaxPlacements);
  const int size_class = std::bit_width(placement.size);
  size_classes_ |= uint64_t{1} << size_class;
  by_block_[std::pair(size_class, placement.start >> size_class)].push_back(placements_.size());
  placements_.push_back(std::move(placement));
  if (!histories_.empty()) histories_.clear();
}

const std::vector<uint32_t>& CodeTable::history_of(Address address) {
  const auto [entry, is_new] = histories_.try_emplace(address);
  std::vector<uint32_t>& history = entry->second;
  if (!is_new) return history;
  for (uint64_t classes = size_classes_; classes != 0; classes &= classes - 1) {
    const int size_class = std::countr_zero(classes);
    for (const uint64_t block : {address >> size_class, (address >> size_class) - 1}) {
      const auto filed = by_block_.find(std::pair(size_class, block));
      if (filed == by_block_.end()) continue;
      for (const uint32_t index :
           std::span(filed->second).last(std::min(filed->second.size(), kLongestHistory))) {
        if (address - placements_[index].start < placements_[index].size) history.push_back(index);
      }
    }
  }
  std::ranges::sort(history, std::greater());
  return history;
}

const std::vector<const Placement*>& CodeTable::at(Address address, Nanoseconds time) {
  found_.clear();
  for (const uint32_t index : history_of(address)) {
    const Placement& placement = placements_[index];
    if (placement.when.earliest > time) continue;
    if (placement.code) found_.push_back(&placement);
    if (placement.when.latest <= time) break;
  }
  return found_;
}

const Placement* CodeTable::first_at(Address address) {
  const std::vector<uint32_t>& history = history_of(address);
  return history.empty() || history.size() >= kLongestHistory ? nullptr : &placements_[history.back()];
}

}  // namespace hotline::jitmap
