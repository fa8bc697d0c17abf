#include "runtimes/php/memory/ledger.h"

#include <bit>
#include <cmath>

namespace hotline::php {
namespace {

constexpr int64_t kPageBytes = kPageSize;

// The part of `whole` that `part` makes, from 0 to 1.
double fraction(double part, double whole) { return whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 0; }

// From 1. The sizes of longer blocks tend to vary.
uint8_t class_of_large(uint32_t pages) {
  constexpr uint32_t kMostExact = 8;
  return pages <= kMostExact ? pages : kMostExact + std::bit_width(pages);
}

}  // namespace

void Ledger::update(const HeapView& view, const Sample* taker) {
  ++updates_;
  for (const HeapView::Chunk& copy : view.chunks) {
    Chunk& chunk = chunks_[copy.start];
    if (std::exchange(chunk.start, copy.start) == 0) chunk.last_seen = last_census_;
    apply_used(chunk, copy.used);
  }
  if (taker != nullptr) take(view.taken, *taker);
  for (const HeapView::Chunk& copy : view.chunks) {
    if (view.is_census || copy.start == chunk_of(view.taken.start)) apply_map(chunks_[copy.start], copy.map);
  }
  if (const Page* taken = taker != nullptr ? page_at(view.taken.start) : nullptr) adopt_orphans(*taken);
  if (!view.is_census) return;
  apply_census(view);
  apply_probes(view);
}

uint32_t Ledger::owner_of(const Sample& sample) {
  const auto [entry, is_new] = takers_.try_emplace({sample.stack, sample.task}, owners_.size());
  if (is_new) owners_.push_back({sample, updates_});
  return entry->second;
}

const Ledger::Page* Ledger::page_at(Address address) const {
  const auto chunk = chunks_.find(chunk_of(address));
  return chunk != chunks_.end() ? &chunk->second.pages[page_of(address)] : nullptr;
}

void Ledger::book(const Page& page, int64_t bytes) {
  if (page.owner == kNobody) return;
  Owner& owner = owners_[page.owner];
  held_ += bytes;
  (page.is_large() ? owner.large : owner.small) += bytes;
  if (!page.is_small()) return;
  owner.fresh = std::max<int64_t>(owner.fresh + bytes, 0);
  if (bytes > 0) return;
  // PHP gives up a page of small blocks only if all are free.
  for (int64_t* part : {&owner.emptied, &owner.free}) *part = std::max<int64_t>(*part + bytes, 0);
}

void Ledger::set(Chunk& chunk, uint32_t index, const Page& to) {
  Page& page = chunk.pages[index];
  if (page == to) return;
  const Address address = chunk.start + index * kPageSize;
  if (page.is_orphan()) orphans_.erase({page.size, page.last_free, address});
  book(page, -kPageBytes);
  book(page = to, kPageBytes);
  if (page.is_orphan()) orphans_.emplace(page.size, page.last_free, address);
}

// The map then says how far the run goes.
void Ledger::take(Range block, const Sample& sample) {
  const auto size = static_cast<int64_t>(block.size);
  Page page{.owner = owner_of(sample), .starts_run = true};
  owners_[page.owner].taken += size;
  ++owners_[page.owner].hits;
  if (page_of(block.start) != 0) return set(chunks_[chunk_of(block.start)], page_of(block.start), page);
  page.size = kHuge;
  const HugeBlock earlier = std::exchange(huge_blocks_[block.start], {page, block.size});
  book(earlier.as_page, -static_cast<int64_t>(earlier.size));
  book(page, size);
}

void Ledger::adopt_orphans(const Page& taken) {
  if (taken.owner < kFirstTaker) return;
  const Owner& owner = owners_[taken.owner];
  if (owner.held() < owner.taken * 3 / 4) return;
  // A line that goes on keeping such blocks has also caused the growth that woke the breakpoint.
  constexpr uint32_t kHitsOfKeeper = 8;
  constexpr Update kTimeToWake = 32;
  const Update since =
      owner.first_seen - (owner.hits < kHitsOfKeeper ? 0 : std::min(owner.first_seen, kTimeToWake));
  for (;;) {
    const auto orphan = orphans_.lower_bound({taken.size, since, 0});
    if (orphan == orphans_.end() || std::get<uint8_t>(*orphan) != taken.size) return;
    const auto [size, last_free, address] = *orphan;
    Chunk& chunk = chunks_.at(chunk_of(address));
    Page page = taken;
    for (uint32_t index = page_of(address); index < kChunkPages; ++index, page.starts_run = false) {
      const Page& old = chunk.pages[index];
      if (old != Page{kMissed, last_free, size, page.starts_run}) break;
      set(chunk, index, page);
    }
  }
}

void Ledger::apply_used(Chunk& chunk, const std::bitset<kChunkPages>& used) {
  const Page fresh = unclaimed_page(std::exchange(chunk.last_seen, updates_));
  const std::bitset<kChunkPages> changed = std::exchange(chunk.used, used) ^ used;
  for (size_t index = changed._Find_next(0); index < kChunkPages; index = changed._Find_next(index))
    set(chunk, index, used[index] ? fresh : Page{});
}

// A large block may have grown where it lies. A run that is not as its hit left it has been taken anew.
void Ledger::apply_map(Chunk& chunk, std::span<const PageInfo> map) {
  for (uint32_t index = 1; index < map.size(); ++index) {
    const PageInfo info = map[index];
    const uint32_t pages = info.is_small() ? 1 : info.large_pages();
    if (!chunk.used[index] || pages == 0 || info.place_in_run() >= index) continue;
    Page page = chunk.pages[index - info.place_in_run()];
    const bool is_of_its_kind = info.is_small() ? page.size == info.bin() : page.is_large();
    const bool is_as_taken = page.starts_run && (is_of_its_kind || page.size == kUnknownSize);
    if (page.owner == kNobody || (page.owner >= kFirstTaker && !is_as_taken))
      page = unclaimed_page(last_census_);
    page.size = info.is_small() ? info.bin() : kUnknownSize + class_of_large(pages);
    page.starts_run = info.place_in_run() == 0;
    set(chunk, index, page);
    page.starts_run = false;
    for (uint32_t left = pages - 1; left > 0 && index + 1 < kChunkPages && chunk.used[index + 1]; --left)
      set(chunk, ++index, page);
  }
}

void Ledger::apply_census(const HeapView& view) {
  for (const auto& [start, block] : huge_blocks_) book(block.as_page, -static_cast<int64_t>(block.size));
  const auto earlier = std::exchange(huge_blocks_, {});
  Page fresh = unclaimed_page(last_census_);
  fresh.size = kHuge;
  for (const Range& block : view.huge_blocks) {
    const auto known = earlier.find(block.start);
    const Page page = known != earlier.end() ? known->second.as_page : fresh;
    if (huge_blocks_.try_emplace(block.start, HugeBlock{page, block.size}).second)
      book(page, static_cast<int64_t>(block.size));
  }
  last_census_ = updates_;
  absl::erase_if(chunks_, [&](auto& each) {
    const bool is_gone = each.second.last_seen != updates_;
    if (is_gone) apply_used(each.second, {});
    return is_gone;
  });
}

// Probes add up for as long as the slack stays about the same.
void Ledger::apply_probes(const HeapView& view) {
  constexpr int64_t kLeastMove = 128 << 10;
  const int64_t slack = std::max<int64_t>(held_ - static_cast<int64_t>(view.size), 0);
  if (std::abs(slack - slack_) > std::max(kLeastMove, slack_ / 8)) {
    slack_ = slack;
    for (const uint32_t index : std::exchange(probed_, {})) {
      Owner& owner = owners_[index];
      owner.emptied = std::min(owner.ever_free(), owner.small);
      if (std::exchange(owner.free, 0) > 0) owner.fresh = 0;
      owner.probes = owner.free_probes = 0;
    }
  }
  if (view.probes.empty()) return;
  for (const HeapView::Probe& probe : view.probes) {
    const Page* run = page_at(probe.run);
    if (run == nullptr || !run->is_small() || !run->starts_run) continue;
    const Page* next = page_at(probe.word);
    Owner& owner = owners_[run->owner];
    if (owner.probes++ == 0) probed_.push_back(run->owner);
    owner.free_probes += next != nullptr && next->size == run->size ? 1 : 0;
  }
  const auto estimate = [&](uint32_t index) {
    const Owner& owner = owners_[index];
    return static_cast<double>(owner.small) * fraction(owner.free_probes, owner.probes);
  };
  double sum = 0;
  for (const uint32_t index : probed_) sum += estimate(index);
  const double scale = fraction(static_cast<double>(slack), sum);
  for (const uint32_t index : probed_) owners_[index].free = std::llround(estimate(index) * scale);
}

std::optional<Holdings> Ledger::holdings(uint64_t size) const {
  const auto total = static_cast<int64_t>(size);
  int64_t kept = 0;
  double kept_small = 0;
  double unprobed = 0;
  for (const Owner& owner : owners_) {
    kept += owner.large + owner.kept_small();
    kept_small += static_cast<double>(owner.kept_small());
    if (owner.probes == 0) unprobed += static_cast<double>(owner.kept_small());
  }
  if (total - held_ > total / 64) return std::nullopt;

  // Slack that no probe has met is with those who were not probed, as far as they have any.
  const auto excess = static_cast<double>(kept - total);
  const double from_unprobed = fraction(excess, unprobed);
  const double from_probed = fraction(excess - unprobed, kept_small - unprobed);
  const auto holding = [&](const Owner& owner) {
    return static_cast<double>(owner.large) +
           static_cast<double>(owner.kept_small()) * (1 - (owner.probes == 0 ? from_unprobed : from_probed));
  };
  Holdings holdings{.total = total,
                    .earlier = std::llround(holding(owners_[kEarlier])),
                    .missed = std::llround(holding(owners_[kMissed])),
                    .reused = std::max<int64_t>(total - kept, 0)};
  for (const Owner& owner : std::span(owners_).subspan(kFirstTaker)) {
    const int64_t bytes = std::llround(holding(owner));
    if (bytes > 0) holdings.samples.emplace_back(owner.sample).weight = bytes;
  }
  return holdings;
}

}  // namespace hotline::php
