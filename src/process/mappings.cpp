#include "process/mappings.h"

#include <algorithm>
#include <vector>

namespace hotline {

void Mappings::add(Mapping mapping, const std::function<void(const Mapping&)>& on_replaced) {
  if (mapping.start >= mapping.end) return;
  // A JIT may map its code a page at a time. As one mapping, that takes no room.
  const auto is_plain_memory = [](const Mapping* each) {
    return each != nullptr && each->path.empty() && !each->uncertain;
  };
  if (is_plain_memory(&mapping)) {
    if (const Mapping* below = find(mapping.start - 1); is_plain_memory(below)) mapping.start = below->start;
    if (const Mapping* above = find(mapping.end); is_plain_memory(above)) mapping.end = above->end;
  }
  const auto first = sorted_.upper_bound(mapping.start);
  const auto last =
      std::find_if(first, sorted_.end(), [&](const Mapping& each) { return each.start >= mapping.end; });
  // Past the limit we only forget, so that an address is unnamed rather than misnamed.
  const bool has_room = sorted_.size() < kMaxMappings;

  std::vector<Mapping> replacement;
  if (has_room && first != last && first->start < mapping.start) {
    replacement.push_back(*first);
    replacement.back().end = mapping.start;
  }
  if (has_room) replacement.push_back(mapping);
  if (has_room && first != last && std::prev(last)->end > mapping.end) {
    Mapping& tail = replacement.emplace_back(*std::prev(last));
    tail.file_offset = FileOffset{raw(tail.file_offset) + (mapping.end - tail.start)};
    tail.start = mapping.end;
  }
  std::for_each(first, last, on_replaced);
  sorted_.erase(first, last);
  for (Mapping& each : replacement) sorted_.insert(last, std::move(each));
  recent_.fill(nullptr);
}

const Mapping* Mappings::search(Address address) const {
  const auto found = sorted_.upper_bound(address);
  return found != sorted_.end() && found->contains(address) ? &*found : nullptr;
}

}  // namespace hotline
