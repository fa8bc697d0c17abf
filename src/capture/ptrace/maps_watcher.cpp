#include "capture/ptrace/maps_watcher.h"

#include <algorithm>

namespace hotline {
namespace {

bool contradicts(const MapsEntry& old, const MapsEntry& now) {
  const bool same_content =
      old.inode == now.inode &&
      (old.inode == 0 || old.start - raw(old.file_offset) == now.start - raw(now.file_offset));
  return old.start < now.end && now.start < old.end && !same_content;
}

}  // namespace

void MapsWatcher::update(uint32_t pid, std::vector<MapsEntry> maps, Nanoseconds time, EventSink& sink) {
  std::erase_if(maps, [](const MapsEntry& entry) { return !entry.executable; });
  if (maps.empty()) return;
  Watched& watched = processes_[pid];
  std::erase_if(watched.unsettled,
                [&](const MapsEntry& entry) { return std::ranges::find(maps, entry) == maps.end(); });
  for (const MapsEntry& entry : maps) {
    // Both lists are sorted by address.
    auto old = std::ranges::partition_point(watched.code,
                                            [&](const MapsEntry& each) { return each.end <= entry.start; });
    if (old != watched.code.end() && *old == entry) continue;
    MapEvent event = to_map_event(pid, entry);
    for (; old != watched.code.end() && old->start < entry.end; ++old)
      event.uncertain |= contradicts(*old, entry);
    if (event.uncertain) {
      watched.unsettled.push_back(entry);
      watched.settles_at = clock_now();
    }
    sink.on_event(time, event);
  }
  watched.code = std::move(maps);
}

void MapsWatcher::settle(uint32_t pid, Nanoseconds sample_time, EventSink& sink) {
  const auto found = processes_.find(pid);
  if (found == processes_.end() || sample_time < found->second.settles_at) return;
  for (const MapsEntry& entry : found->second.unsettled) sink.on_event(sample_time, to_map_event(pid, entry));
  found->second.unsettled.clear();
}

}  // namespace hotline
