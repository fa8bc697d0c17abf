#include "runtimes/hotspot/vm/reuse_clock.h"

#include <algorithm>
#include <utility>

namespace hotline::hotspot {
namespace {

// A class is counted before its memory is freed, so one step is enough to end a lease.
// Missing under -XX:-UsePerfData.
std::optional<ReuseClock::Counter> unloaded_classes(const Vm& vm) {
  constexpr int64_t kMostCounters = 10'000;
  const CounterLayout& layout = vm.layout.counter;
  const Address prologue = vm.variable(layout.prologue);
  if (prologue == 0) return std::nullopt;
  Address entry = prologue + vm.memory.get(prologue, layout.first_entry);
  for (int64_t left = std::min(vm.memory.get(prologue, layout.entry_count), kMostCounters); left > 0;
       --left) {
    if (vm.memory.text(entry + vm.memory.get(entry, layout.entry_name)) == "java.cls.unloadedClasses") {
      return {{.address = entry + vm.memory.get(entry, layout.entry_value), .size = 8, .ticks = 2}};
    }
    entry += vm.memory.get(entry, layout.entry_size);
  }
  return std::nullopt;
}

// Until JDK 20, the sweeper's scans of all stacks: it frees only what two scans have missed. Since then,
// the starts and the ends of marking: only a cycle that starts after code last ran can free it.
ReuseClock::Counter code_cycles(const Vm& vm) {
  return {.address = vm.bias + vm.layout.code_cycles.offset, .size = vm.layout.code_cycles.size, .ticks = 1};
}

ReuseClock::Counter heap_counter(const Vm& vm, Field field) {
  const Address heap = vm.variable(vm.layout.counter.heap);
  require(heap != 0);
  return {.address = heap + field.offset, .size = field.size, .ticks = 2};
}

// A class's new methods often take the places of those from the time before. But old methods may also run on
// and be freed later, with no count. Before JDK 14 this is only a flag.
std::optional<ReuseClock::Counter> redefinitions(const Vm& vm) {
  const Field field = vm.layout.redefinitions;
  if (!field) return std::nullopt;
  return {{.address = vm.bias + field.offset, .size = field.size, .ticks = 2}};
}

constexpr Nanoseconds kLongestLease = 5 * kSecond;

}  // namespace

ReuseClock make_class_clock(const Vm& vm) {
  const bool counts_marking = vm.layout.code_cycles && vm.layout.release >= 20;
  // The coarsest stand-in: most collections unload nothing.
  const ReuseClock::Counter collections = heap_counter(vm, vm.layout.counter.collections);
  const auto unloaded = unloaded_classes(vm).value_or(counts_marking ? code_cycles(vm) : collections);
  ReuseClock::Sources sources{.counters = {unloaded},
                              .longest_lease = kLongestLease,
                              .misses = redefinitions(vm),
                              .collections = collections,
                              .is_collecting = heap_counter(vm, vm.layout.counter.is_collecting)};
  if (sources.misses) sources.counters.push_back(*sources.misses);
  return {vm.live, std::move(sources)};
}

// It misses stubs, which are freed by hand.
ReuseClock make_code_clock(const Vm& vm) {
  ReuseClock::Sources sources{.longest_lease = vm.layout.code_cycles ? kLongestLease : 0};
  if (vm.layout.code_cycles) sources.counters.push_back(code_cycles(vm));
  // The sweeper takes a short cut with the code of unloaded classes.
  if (const auto unloaded = unloaded_classes(vm)) sources.counters.push_back(*unloaded);
  return {vm.live, std::move(sources)};
}

std::optional<uint64_t> ReuseClock::read_sum(std::span<const Counter> counters) const {
  uint64_t sum = 0;
  for (const Counter& counter : counters) {
    uint64_t value = 0;
    if (!live_.read_into(counter.address, {reinterpret_cast<uint8_t*>(&value), counter.size})) {
      return std::nullopt;
    }
    sum += value * counter.ticks;
  }
  return sum;
}

// A collection is counted as it begins, and unloads classes later.
uint64_t ReuseClock::ended_collections() const {
  if (sources_.collections.size == 0) return 0;
  const uint64_t begun = read(sources_.collections).value_or(0);
  // Nothing has begun since the last reading that found all of them ended.
  if (!changes_.empty() && changes_.back().last_collections == begun) return begun;
  return begun - std::min(begun, read(sources_.is_collecting).value_or(begun));
}

void ReuseClock::take_reading(Nanoseconds now) {
  constexpr size_t kMostChanges = 1024;
  const uint64_t collections = ended_collections();
  const std::optional<uint64_t> tick = read_sum(sources_.counters);
  if (!tick) {
    // The JVM has gone. If it was freeing things to the last, it went on doing so after our last look.
    if (is_alive_ && is_ticking()) latest_ += kTicksToReuse;
    is_alive_ = false;
    return;
  }
  is_alive_ = true;
  reading_time_ = now;
  latest_ = *tick;
  const bool has_ticked = changes_.empty() || changes_.back().tick != latest_;
  if (has_ticked) changes_.push_back({live_.now(), latest_});
  if (has_ticked || now >= next_review_) may_miss_ = !sources_.misses || read(*sources_.misses) != 0;
  changes_.back().last_collections = collections;
  // The oldest stays, as the bound for samples older than all the others.
  if (changes_.size() > kMostChanges) changes_.erase(changes_.begin() + 1);
  if (now >= next_review_) review();
}

void ReuseClock::review() {
  next_review_ = reading_time_ + kLongestLease;
  old_tick_ = std::exchange(reviewed_tick_, latest_);
}

uint64_t ReuseClock::tick_before(Nanoseconds time) const {
  for (auto change = changes_.rbegin(); change != changes_.rend(); ++change) {
    if (change->time <= time) return change->tick;
  }
  return changes_.empty() ? 0 : changes_.front().tick;
}

bool ReuseClock::is_ticking() const {
  return latest_ >= tick_before(reading_time_ - kSecond / 4) + kTicksToReuse;
}

void ReuseClock::set_sample_time(Nanoseconds time) {
  sample_time_ = time;
  before_sample_ = tick_before(time);
}

Lease ReuseClock::grant() const {
  Lease lease{.found_tick = read_sum(sources_.counters).value_or(latest_)};
  lease.found_time = live_.now();
  renew(lease);
  return lease;
}

void ReuseClock::renew(Lease& lease) const {
  lease.checked_time = reading_time_;
  // Only the sample shows that it was running; otherwise it may be dead already, and not yet freed.
  if (was_there_at_sample(lease)) lease.expiry_tick = before_sample_ + kTicksToReuse;
}

bool ReuseClock::may_have_returned(const Lease& lease) const {
  if (read_sum(sources_.counters).value_or(latest_) < before_sample_ + kTicksToReuse) return false;
  const auto last_sure = std::find_if(changes_.rbegin(), changes_.rend(),
                                      [&](const Reading& each) { return each.tick < lease.expiry_tick; });
  return last_sure == changes_.rend() ||
         read(sources_.collections).value_or(UINT64_MAX) >= last_sure->last_collections + 2 * kTicksToReuse;
}

bool ReuseClock::is_abandoned(const Lease& lease) const {
  // What is in use is renewed soon after its lease has ended, but not before.
  const Nanoseconds patience = old_tick_ >= lease.expiry_tick ? 2 * kLongestLease : 600 * kSecond;
  return reading_time_ > lease.checked_time + patience;
}

}  // namespace hotline::hotspot
