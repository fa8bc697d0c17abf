#include "runtimes/beam/vm/code_index.h"

#include <algorithm>

#include "runtimes/beam/vm/debugger_list.h"
#include "runtimes/beam/vm/module_reader.h"

namespace hotline::beam {
namespace {

// A read is repeated when code was loaded meanwhile.
constexpr int kMaxAttempts = 4;

// Range, in beam_ranges.c. A purge empties it in place.
struct ModuleRange {
  Address start;
  Address end;
  bool operator==(const ModuleRange&) const = default;
};

// The element whose [start, end) holds `address`, or end().
template <typename Sorted>
auto find_by_address(Sorted& sorted, Address address) {
  const auto found = std::ranges::upper_bound(sorted, address, {}, &Sorted::value_type::end);
  return found != sorted.end() && found->start <= address ? found : sorted.end();
}

}  // namespace

// The VM's modules at one instant.
struct CodeIndex::Survey {
  std::vector<Tenancy> modules;
  std::vector<bool> maybe_reloaded;  // For each module.
  Address newest_entry = 0;
  bool list_keeps_purged = false;
};

void CodeIndex::poll() {
  constexpr Nanoseconds kMemory = 2 * kSecond;
  constexpr size_t kMaxPast = 512;
  constexpr size_t kMaxSightings = 4096;
  const Nanoseconds time = memory_.now();
  while (!past_.empty() && (past_.size() > kMaxPast || past_.front().ended + kMemory < time))
    past_.pop_front();
  while (sightings_.size() > kMaxSightings) sightings_.pop_front();
  observe(false);
}

std::optional<CodeIndex::VmState> CodeIndex::read_state() const {
  const auto epoch = memory_.read<uint64_t>(vm_.purger_reductions);
  const auto index = memory_.read<uint32_t>(vm_.active_code_index);
  if (!epoch || !index || *index >= RangeTables().size()) return std::nullopt;
  const auto table = memory_.read<RangeTable>(vm_.range_tables + *index * sizeof(RangeTable));
  if (!table || table->count > kMaxModules) return std::nullopt;
  return VmState{*epoch, table->ranges, table->count};
}

void CodeIndex::observe(bool even_if_unchanged) {
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    observed_ = memory_.now();
    const auto state = read_state();
    if (!state) return;
    if (*state == state_ && !even_if_unchanged && !sightings_.empty()) {
      sightings_.back().last = observed_;
      return;
    }
    Survey survey;
    if (!read_ranges(*state, survey)) continue;
    find_reloaded(survey);
    const Nanoseconds time = memory_.now();
    if (read_state() == state) return adopt(*state, std::move(survey), time);
  }
}

bool CodeIndex::read_ranges(const VmState& state, Survey& survey) const {
  std::vector<ModuleRange> ranges(state.count);
  if (!memory_.read_into(state.ranges, {reinterpret_cast<uint8_t*>(ranges.data()), state.count * 16})) {
    return false;
  }
  for (size_t slot = 0; slot < ranges.size(); ++slot) {
    const auto [start, end] = ranges[slot];
    if (start == end) continue;
    if (start > end || (!survey.modules.empty() && start < survey.modules.back().end)) return false;
    survey.modules.push_back({.start = start, .end = end, .slot = slot});
  }
  return true;
}

// A module with the same range as before may yet have been replaced, even twice. But whatever was
// loaded since we last looked is at the head of the debugger list, so we read that until we are well
// among entries that we know, and doubt them all.
void CodeIndex::find_reloaded(Survey& survey) const {
  constexpr int kKnownEntriesWanted = 8;
  constexpr int kMaxEntries = 4096;
  constexpr int kEntriesAtFirst = 64;
  const int max_entries = sightings_.empty() ? kEntriesAtFirst : kMaxEntries;
  survey.maybe_reloaded.resize(survey.modules.size());
  survey.list_keeps_purged = list_keeps_purged_;

  DebuggerList list(memory_, vm_.debugger_list);
  int known = 0;
  for (int count = 0; count < max_entries && list.advance(); ++count) {
    if (count == 0) survey.newest_entry = list.address();
    // Before OTP 27 entries are never freed, so an address is proof of age.
    if (survey.list_keeps_purged && list.address() == newest_entry_) return;
    const auto summary = DebuggerList::summary(list.entry(), memory_).value_or(DebuggerList::ModuleSummary{});
    const auto module = find_by_address(survey.modules, summary.start);
    if (module == survey.modules.end() || module->start != summary.start) continue;
    if (module->fingerprint != 0) {
      survey.list_keeps_purged = true;
      continue;
    }
    module->fingerprint = summary.fingerprint;
    survey.maybe_reloaded[module - survey.modules.begin()] = true;
    const auto before = find_by_address(current_, summary.start);
    if (before != current_.end() && before->fingerprint == summary.fingerprint) ++known;
    if (known == kKnownEntriesWanted) return;
  }
  if (!sightings_.empty()) survey.maybe_reloaded.assign(survey.modules.size(), true);
}

void CodeIndex::adopt(const VmState& state, Survey survey, Nanoseconds time) {
  const bool is_first = sightings_.empty();
  const uint64_t old_epoch = std::exchange(state_, state).epoch;
  if (is_first || state.epoch != old_epoch) sightings_.push_back({state.epoch, time, time});
  sightings_.back().last = time;
  newest_entry_ = survey.newest_entry;
  list_keeps_purged_ = survey.list_keeps_purged;
  has_news_ = true;

  std::vector<Tenancy> before = std::exchange(current_, std::move(survey.modules));
  for (size_t i = 0; i < current_.size(); ++i) {
    Tenancy& tenancy = current_[i];
    const bool in_doubt = state.epoch != old_epoch && survey.maybe_reloaded[i];
    const auto old = find_by_address(before, tenancy.start);
    const bool same_range = old != before.end() && old->start == tenancy.start && old->end == tenancy.end;
    if (same_range && !in_doubt) {
      tenancy.first_epoch = old->first_epoch;
      tenancy.code = std::move(old->code);
      if (tenancy.fingerprint == 0) tenancy.fingerprint = old->fingerprint;
      continue;
    }
    tenancy.first_epoch = is_first && !in_doubt ? 0 : state.epoch;
    // Where code is being replaced, it may be gone again by the time that its samples reach us.
    const std::shared_ptr<CodeBlock> previous = same_range ? old->code : nullptr;
    const bool is_new =
        !same_range || (in_doubt && old->fingerprint != 0 && tenancy.fingerprint != old->fingerprint);
    if (previous || (is_new && sightings_.size() > 1 && sightings_.back().first + kSecond > time)) {
      read_code(tenancy, previous);
    }
  }
  for (Tenancy& old : before) {
    if (old.code) past_.push_back({std::move(old.code), old.first_epoch, old_epoch, time});
  }
}

// False if the VM's table has changed, so that what was read cannot be trusted.
bool CodeIndex::read_code(Tenancy& tenancy, const std::shared_ptr<CodeBlock>& previous) {
  auto parts = read_module(vm_, memory_, tenancy.start, tenancy.end);
  // A purge empties the range before it frees the code.
  const auto range = memory_.read<ModuleRange>(state_.ranges + tenancy.slot * sizeof(ModuleRange));
  if (range != ModuleRange{tenancy.start, tenancy.end} || read_state() != state_) return false;
  if (!parts) {
    tenancy.is_unreadable = true;
  } else if (previous && previous->parts().bytes == parts->bytes && previous->parts().files == parts->files) {
    tenancy.code = previous;
  } else {
    tenancy.code = std::make_shared<CodeBlock>(std::move(*parts));
  }
  return true;
}

CodeIndex::Moment CodeIndex::moment(Nanoseconds time, std::optional<uint64_t> epoch) {
  if (time > observed_ && epoch != state_.epoch) observe(false);
  if (epoch) return {time, *epoch, *epoch};
  if (sightings_.empty()) return {time, 0, UINT64_MAX};

  const auto after = std::ranges::lower_bound(sightings_, time, {}, &Sighting::last);
  if (after == sightings_.end()) {
    // The process has ended. If it never purged while we watched, it did not in its last instants.
    return {time, state_.epoch, sightings_.size() == 1 ? state_.epoch : UINT64_MAX};
  }
  if (after->first <= time) return {time, after->epoch, after->epoch};
  return {time, after == sightings_.begin() ? 0 : after[-1].epoch, after->epoch};
}

CodeIndex::Moment CodeIndex::now() {
  poll();
  return {observed_, state_.epoch, state_.epoch};
}

CodeIndex::Tenancy* CodeIndex::tenancy_at(Address address) {
  if (latest_found_ < current_.size()) {
    Tenancy& latest = current_[latest_found_];
    if (address - latest.start < latest.end - latest.start) return &latest;
  }
  const auto found = find_by_address(current_, address);
  if (found == current_.end()) return nullptr;
  latest_found_ = found - current_.begin();
  return &*found;
}

CodeBlock* CodeIndex::find(Address address, const Moment& moment) {
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    Tenancy* tenancy = tenancy_at(address);
    if (tenancy == nullptr || moment.first_epoch < tenancy->first_epoch || moment.last_epoch > state_.epoch)
      break;
    if (tenancy->code || tenancy->is_unreadable || read_code(*tenancy)) return tenancy->code.get();
    observe(true);
  }
  if (vm_.fragments->contains(address)) return vm_.fragments.get();
  if (vm_.stubs->contains(address)) return vm_.stubs.get();
  for (auto past = past_.rbegin(); past != past_.rend() && moment.last_epoch <= past->last_epoch; ++past) {
    if (past->first_epoch <= moment.first_epoch && past->code->contains(address)) return past->code.get();
  }
  return nullptr;
}

CodeBlock* CodeIndex::find_newly_loaded(Address address, const Moment& moment) {
  if (moment.time <= observed_) return nullptr;
  observe(false);
  return find(address, moment);
}

void CodeIndex::for_each_block(const std::function<void(const CodeBlock&)>& visit) {
  visit(*vm_.fragments);
  visit(*vm_.stubs);
  poll();
  std::vector<Address> starts;
  starts.reserve(current_.size());
  for (const Tenancy& tenancy : current_) starts.push_back(tenancy.start);
  for (const Address start : starts) {
    const CodeBlock* block = find(start, {observed_, state_.epoch, state_.epoch});
    if (block != nullptr && block->parts().start == start) visit(*block);
  }
}

}  // namespace hotline::beam
