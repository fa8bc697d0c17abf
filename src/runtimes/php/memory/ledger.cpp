#include "runtimes/php/memory/ledger.h"

#include <cmath>

namespace hotline::php {
namespace {

constexpr int64_t kPageBytes = kPageSize;

// The part of `whole` that `part` makes, from 0 to 1.
double fraction(double part, double whole) { return whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 0; }

}  // namespace

void Ledger::update(const HeapView& view, const Sample* taker) {
  for (const HeapView::Chunk& chunk : view.chunks) apply_used(chunks_[chunk.start], chunk.used);
  if (taker != nullptr) take(view.taken, *taker);
  for (const HeapView::Chunk& chunk : view.chunks) apply_map(chunks_[chunk.start], chunk.map);
  if (!view.is_census) return;
  apply_census(view);
  apply_probes(view);
}

uint32_t Ledger::owner_of(const Sample& sample) {
  const auto [entry, is_new] = takers_.try_emplace({sample.stack, sample.task}, owners_.size());
  if (is_new) owners_.push_back({sample});
  return entry->second;
}

void Ledger::book(const Page& page, int64_t bytes) {
  if (page.owner == kNobody) return;
  Owner& owner = owners_[page.owner];
  held_ += bytes;
  (page.bin == kLargeBin ? owner.large : owner.small) += bytes;
  owner.stood_for += static_cast<double>(bytes) * page.excess_weight;
  if (page.bin >= kLargeBin || bytes > 0) return;
  // PHP gives up a page of small blocks only if all are free.
  for (int64_t* part : {&owner.emptied, &owner.free}) *part = std::max<int64_t>(*part + bytes, 0);
}

void Ledger::set(Page& page, const Page& to) {
  if (page == to) return;
  book(page, -kPageBytes);
  book(page = to, kPageBytes);
}

// The map then says how far the run goes.
void Ledger::take(Range block, const Sample& sample) {
  const auto size = static_cast<int64_t>(block.size);
  Page page{.owner = owner_of(sample),
            .excess_weight = std::max(static_cast<float>(sample.weight) / static_cast<float>(size) - 1, 0.F),
            .starts_run = true};
  owners_[page.owner].taken += size;
  if (page_of(block.start) != 0) return set(chunks_[chunk_of(block.start)].pages[page_of(block.start)], page);
  page.bin = kLargeBin;
  const HugeBlock earlier = std::exchange(huge_blocks_[block.start], {page, block.size});
  book(earlier.as_page, -static_cast<int64_t>(earlier.size));
  book(page, size);
}

void Ledger::apply_used(Chunk& chunk, const std::bitset<kChunkPages>& used) {
  const std::bitset<kChunkPages> changed = std::exchange(chunk.used, used) ^ used;
  for (size_t index = changed._Find_next(0); index < kChunkPages; index = changed._Find_next(index))
    set(chunk.pages[index], used[index] ? Page{unknown_owner()} : Page{});
}

// A large block may have grown where it lies. A run that is not as its hit left it has been taken anew.
void Ledger::apply_map(Chunk& chunk, std::span<const PageInfo> map) {
  for (uint32_t index = 1; index < map.size(); ++index) {
    const PageInfo info = map[index];
    const uint32_t pages = info.is_small() ? 1 : info.large_pages();
    if (!chunk.used[index] || pages == 0 || info.place_in_run() >= index) continue;
    Page page = chunk.pages[index - info.place_in_run()];
    const uint8_t bin = info.is_small() ? info.bin() : kLargeBin;
    const bool is_as_taken = page.starts_run && (page.bin == bin || page.bin == kUnknownBin);
    if (page.owner == kNobody || (page.owner >= kFirstTaker && !is_as_taken)) page = {unknown_owner()};
    page.bin = bin;
    page.starts_run = info.place_in_run() == 0;
    set(chunk.pages[index], page);
    page.starts_run = false;
    for (uint32_t left = pages - 1; left > 0 && index + 1 < kChunkPages && chunk.used[index + 1]; --left)
      set(chunk.pages[++index], page);
  }
}

void Ledger::apply_census(const HeapView& view) {
  for (const auto& [start, block] : huge_blocks_) book(block.as_page, -static_cast<int64_t>(block.size));
  const auto earlier = std::exchange(huge_blocks_, {});
  for (const Range& block : view.huge_blocks) {
    const auto known = earlier.find(block.start);
    const Page page =
        known != earlier.end() ? known->second.as_page : Page{.owner = unknown_owner(), .bin = kLargeBin};
    if (huge_blocks_.try_emplace(block.start, HugeBlock{page, block.size}).second)
      book(page, static_cast<int64_t>(block.size));
  }
  ++censuses_;
  for (const HeapView::Chunk& chunk : view.chunks) chunks_[chunk.start].census = censuses_;
  for (auto& [start, chunk] : chunks_) {
    if (chunk.census != censuses_) apply_used(chunk, {});
  }
  absl::erase_if(chunks_, [&](const auto& each) { return each.second.census != censuses_; });
}

const Ledger::Page* Ledger::small_page_at(Address address) const {
  const auto chunk = chunks_.find(chunk_of(address));
  const Page* page = chunk != chunks_.end() ? &chunk->second.pages[page_of(address)] : nullptr;
  return page != nullptr && page->bin < kLargeBin ? page : nullptr;
}

// Probes add up for as long as the slack stays about the same.
void Ledger::apply_probes(const HeapView& view) {
  constexpr int64_t kLeastMove = 128 << 10;
  const int64_t slack = std::max<int64_t>(held_ - static_cast<int64_t>(view.size), 0);
  if (std::abs(slack - slack_) > std::max(kLeastMove, slack_ / 8)) {
    slack_ = slack;
    for (const uint32_t index : std::exchange(probed_, {})) {
      Owner& owner = owners_[index];
      owner.emptied = std::max(owner.emptied, std::exchange(owner.free, 0));
      owner.probes = owner.free_probes = 0;
    }
  }
  if (view.probes.empty()) return;
  for (const HeapView::Probe& probe : view.probes) {
    const Page* run = small_page_at(probe.run);
    if (run == nullptr || !run->starts_run) continue;
    const Page* next = small_page_at(probe.word);
    Owner& owner = owners_[run->owner];
    if (owner.probes++ == 0) probed_.push_back(run->owner);
    owner.free_probes += next != nullptr && next->bin == run->bin ? 1 : 0;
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
  // What a line mostly frees may lie where another's block does by now, so it stands for nothing more.
  const auto stood_for = [](const Owner& owner) {
    return owner.held() >= owner.taken / 4 ? std::max(owner.stood_for, 0.0) : 0;
  };
  const auto total = static_cast<int64_t>(size);
  int64_t kept = 0;
  double kept_small = 0;
  double unprobed = 0;
  double claims = 0;
  for (const Owner& owner : owners_) {
    kept += owner.large + owner.kept_small();
    kept_small += static_cast<double>(owner.kept_small());
    if (owner.probes == 0) unprobed += static_cast<double>(owner.kept_small());
    claims += stood_for(owner);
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
  const double granted = fraction(holding(owners_[kMissed]), claims);
  Holdings holdings{.total = total,
                    .earlier = std::llround(holding(owners_[kEarlier])),
                    .missed = std::llround(holding(owners_[kMissed]) - granted * claims),
                    .reused = std::max<int64_t>(total - kept, 0)};
  for (const Owner& owner : std::span(owners_).subspan(kFirstTaker)) {
    const int64_t bytes = std::llround(holding(owner) + granted * stood_for(owner));
    if (bytes > 0) holdings.samples.emplace_back(owner.sample).weight = bytes;
  }
  return holdings;
}

}  // namespace hotline::php
