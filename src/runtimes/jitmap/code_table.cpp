#include "runtimes/jitmap/code_table.h"

#include <algorithm>
#include <bit>
#include <map>
#include <span>

namespace hotline::jitmap {
namespace {

constexpr uint64_t kLargestCode = uint64_t{1} << 40;
constexpr size_t kLongestHistory = 1024;
constexpr size_t kMostHistories = 100'000;

size_t cost_of(const LogEntry& logged) {
  constexpr size_t kOverhead = 192;  // Its index entries, and malloc's headers.
  size_t bytes = sizeof logged + kOverhead;
  if (!logged.code) return bytes;
  for (const std::string& file : logged.code->files) bytes += sizeof(std::string) + file.size();
  return bytes + sizeof(Code) + logged.code->name.size() + logged.code->lines.size() * sizeof(Code::Line);
}

// Disjoint ranges of addresses, as ends by starts.
class Coverage {
 public:
  // Says whether any of it was covered before.
  bool cover(Address start, Address end) {
    auto next = ends_.upper_bound(start);
    if (next != ends_.begin() && std::prev(next)->second > start) --next;
    const bool overlaps = next != ends_.end() && next->first < end;
    for (; next != ends_.end() && next->first < end; next = ends_.erase(next)) {
      start = std::min(start, next->first);
      end = std::max(end, next->second);
    }
    ends_.emplace_hint(next, start, end);
    return overlaps;
  }

 private:
  std::map<Address, Address> ends_;
};

}  // namespace

void CodeTable::add(LogEntry logged) {
  if (logged.size == 0 || logged.size > kLargestCode || logged.start > ~logged.size) return;
  file(std::move(logged));
  if (used_ > budget_) forget();
  if (!histories_.empty()) histories_.clear();
}

void CodeTable::file(LogEntry logged) {
  const int size_class = std::bit_width(logged.size);
  size_classes_ |= uint64_t{1} << size_class;
  by_block_[std::pair(size_class, logged.start >> size_class)].push_back(entries_.size());
  used_ += cost_of(logged);
  entries_.push_back(std::move(logged));
}

// The newest quarter stays whole. Of the rest, all goes that was overwritten, so nothing stale can show
// through where something is forgotten. What is left fills another quarter: first code that ran, then the
// newer.
void CodeTable::forget() {
  std::vector<LogEntry> all = std::exchange(entries_, {});
  size_t old = all.size();
  for (size_t bytes = 0; old > 0 && (bytes += cost_of(all[old - 1])) <= budget_ / 4;) --old;

  Coverage coverage;
  std::vector<size_t> kept;
  for (size_t i = old; i-- > 0;) {
    forgotten_until_ = std::max(forgotten_until_, all[i].when.latest);
    if (!coverage.cover(all[i].start, all[i].start + all[i].size) && all[i].code) kept.push_back(i);
  }
  std::stable_partition(kept.begin(), kept.end(), [&](size_t i) { return all[i].was_sampled; });
  size_t count = 0;
  for (size_t bytes = 0; count < kept.size() && (bytes += cost_of(all[kept[count]])) <= budget_ / 4;) ++count;
  kept.resize(count);
  std::ranges::sort(kept);

  by_block_.clear();
  used_ = 0;
  ++forgettings_;
  for (const size_t i : kept) file(std::move(all[i]));
  for (size_t i = old; i < all.size(); ++i) file(std::move(all[i]));
}

const CodeTable::History& CodeTable::history_of(Address address) {
  if (histories_.size() == kMostHistories) histories_.clear();
  const auto [entry, is_new] = histories_.try_emplace(address);
  History& history = entry->second;
  if (!is_new) return history;
  uint32_t oldest_certain = 0;
  for (uint64_t classes = size_classes_; classes != 0; classes &= classes - 1) {
    const int size_class = std::countr_zero(classes);
    for (const uint64_t block : {address >> size_class, (address >> size_class) - 1}) {
      const auto filed = by_block_.find(std::pair(size_class, block));
      if (filed == by_block_.end()) continue;
      const auto newest = std::span(filed->second).last(std::min(filed->second.size(), kLongestHistory));
      if (newest.size() < filed->second.size()) oldest_certain = std::max(oldest_certain, newest.front());
      for (const uint32_t index : newest) {
        if (address - entries_[index].start < entries_[index].size) history.entries.push_back(index);
      }
    }
  }
  history.is_cut = oldest_certain != 0;
  std::erase_if(history.entries, [&](uint32_t index) { return index < oldest_certain; });
  std::ranges::sort(history.entries, std::greater());
  return history;
}

const std::vector<const LogEntry*>& CodeTable::at(Address address, Nanoseconds time) {
  found_.clear();
  const History& history = history_of(address);
  for (const uint32_t index : history.entries) {
    LogEntry& logged = entries_[index];
    if (logged.when.earliest > time) continue;
    logged.was_sampled = true;
    if (logged.code) found_.push_back(&logged);
    if (logged.when.latest <= time) return found_;
  }
  // None had surely come by then, so it may have been one that is forgotten.
  if (time < forgotten_until_ || (history.is_cut && found_.size() == 1)) found_.clear();
  return found_;
}

const LogEntry* CodeTable::first_at(Address address) {
  const History& history = history_of(address);
  return history.entries.empty() || history.is_cut || forgettings_ != 0 ? nullptr
                                                                        : &entries_[history.entries.back()];
}

}  // namespace hotline::jitmap
