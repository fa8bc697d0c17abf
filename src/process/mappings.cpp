#include "process/mappings.h"

#include <algorithm>

namespace hotline {

void Mappings::add(Mapping mapping, const std::function<void(const Mapping&)>& on_replaced) {
  if (mapping.start >= mapping.end) return;
  // A JIT may map its code a page at a time. As one mapping, that does not make each add() slower.
  const auto is_plain_memory = [](const Mapping* each) {
    return each != nullptr && each->path.empty() && !each->uncertain;
  };
  if (is_plain_memory(&mapping)) {
    if (const Mapping* below = find(mapping.start - 1); is_plain_memory(below)) mapping.start = below->start;
    if (const Mapping* above = find(mapping.end); is_plain_memory(above)) mapping.end = above->end;
  }
  const auto first = std::partition_point(sorted_.begin(), sorted_.end(),
                                          [&](const Mapping& each) { return each.end <= mapping.start; });
  const auto last = std::partition_point(first, sorted_.end(),
                                         [&](const Mapping& each) { return each.start < mapping.end; });
  // Past the limit we only forget, so that an address is unnamed rather than misnamed.
  const bool has_room = sorted_.size() < kMaxMappings;

  std::vector<Mapping> replacement;
  if (has_room && first != last && first->start < mapping.start) {
    replacement.push_back(*first);
    replacement.back().end = mapping.start;
  }
  if (has_room) replacement.push_back(mapping);
  if (has_room && first != last && (last - 1)->end > mapping.end) {
    Mapping& tail = replacement.emplace_back(*(last - 1));
    tail.file_offset = FileOffset{raw(tail.file_offset) + (mapping.end - tail.start)};
    tail.start = mapping.end;
  }
  std::for_each(first, last, on_replaced);
  sorted_.insert(sorted_.erase(first, last), std::make_move_iterator(replacement.begin()),
                 std::make_move_iterator(replacement.end()));
}

const Mapping* Mappings::search(Address address) const {
  const auto found = std::partition_point(sorted_.begin(), sorted_.end(),
                                          [&](const Mapping& each) { return each.end <= address; });
  if (found == sorted_.end() || !found->contains(address)) return nullptr;
  latest_ = found - sorted_.begin();
  return &*found;
}

}  // namespace hotline
