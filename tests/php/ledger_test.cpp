// The books of --alloc, against a model of PHP's heap, where nothing races.

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>

#include "runtimes/php/memory/heap_peak.h"

namespace hotline::php {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

constexpr int64_t kPage = kPageSize;
constexpr int64_t kMegabyte = 1 << 20;
constexpr uint32_t kUnseen = 0;  // As a line: there is no hit.

class ModelHeap {
 public:
  ModelHeap() { look(); }

  Address take_large(uint32_t line, uint32_t pages) { return take(line, pages, PageInfo::kLarge | pages); }
  std::vector<Address> take_small(uint32_t line, uint32_t pages) {
    std::vector<Address> runs;
    while (runs.size() < pages) runs.push_back(take(line, 1, PageInfo::kSmall | 7));
    return runs;
  }
  Address take_huge(uint32_t line, uint64_t size) {
    view_.huge_blocks.push_back({next_huge_ += 1024 * kChunkSize, size});
    grow(static_cast<int64_t>(size));
    hit(line, view_.huge_blocks.back());
    return next_huge_;
  }

  void free_large(Address start) { resize_large(start, 0); }
  void resize_large(Address start, uint32_t pages) {
    HeapView::Chunk& chunk = view_.chunks.at(start / kChunkSize - 1);
    const uint32_t earlier =
        std::exchange(chunk.map[page_of(start)], {PageInfo::kLarge | pages}).large_pages();
    for (uint32_t index = 0; index < std::max(pages, earlier); ++index)
      chunk.used[page_of(start) + index] = index < pages;
    grow((int64_t{pages} - earlier) * kPage);
  }
  void set_small_free(const std::vector<Address>& runs, bool is_free) {
    for (const Address run : runs) first_words_[run] = is_free ? run + 64 : 1;
    grow(std::ssize(runs) * (is_free ? -kPage : kPage));
  }
  void free_huge(Address start) {
    const auto block = std::ranges::find(view_.huge_blocks, start, &Range::start);
    grow(-static_cast<int64_t>(block->size));
    view_.huge_blocks.erase(block);
  }
  void forget_peak() { view_.peak = view_.size; }

  void look(const Sample* taker = nullptr) {
    view_.probes.clear();
    for (const auto& [run, word] : first_words_) {
      if (taker == nullptr) view_.probes.push_back({run, word});
    }
    peak_.update(view_, taker);
  }
  void end_request() {
    look();
    peak_.end_request();
    view_ = {.is_census = true};
    first_words_.clear();
  }
  Holdings result() { return look(), peak_.take_highest(); }
  int64_t peak() const { return static_cast<int64_t>(view_.peak); }

 private:
  void grow(int64_t bytes) { view_.peak = std::max(view_.peak, view_.size += bytes); }

  void hit(uint32_t line, Range taken) {
    view_.taken = taken;
    const Sample sample{.stack = StackId{line}};
    if (line != kUnseen) look(&sample);
  }

  Address take(uint32_t line, uint32_t pages, uint32_t info) {
    for (size_t number = 0;; ++number) {
      if (number == view_.chunks.size())
        view_.chunks.push_back({(number + 1) * kChunkSize, 1, std::vector<PageInfo>(kChunkPages)});
      HeapView::Chunk& chunk = view_.chunks[number];
      for (uint32_t last = 0, free = 0; last < kChunkPages && !chunk.used.all(); ++last) {
        if ((free = chunk.used[last] ? 0 : free + 1) < pages) continue;
        const uint32_t first = last + 1 - pages;
        for (uint32_t index = first; index <= last; ++index) chunk.used[index] = true;
        chunk.map[first] = {info};
        const Address start = chunk.start + first * kPageSize;
        if (chunk.map[first].is_small()) first_words_[start] = 1;
        grow(pages * kPage);
        hit(line, {start, pages * kPageSize});
        return start;
      }
    }
  }

  HeapPeak peak_;
  HeapView view_{.is_census = true};
  std::map<Address, Address> first_words_;
  Address next_huge_ = 0;
};

std::map<uint32_t, int64_t> by_line(const Holdings& holdings) {
  std::map<uint32_t, int64_t> bytes;
  for (const Sample& sample : holdings.samples) bytes[static_cast<uint32_t>(sample.stack)] += sample.weight;
  return bytes;
}

TEST(PhpLedger, KeepsThePeakWithoutWhatWasFreedBeforeIt) {
  ModelHeap heap;
  const Address freed = heap.take_large(1, 100);
  const Address freed_huge = heap.take_huge(2, 3 * kMegabyte);
  const Address grown = heap.take_large(3, 2);
  heap.free_large(freed);
  heap.free_huge(freed_huge);
  heap.resize_large(grown, 50);
  heap.free_huge(heap.take_huge(4, 8 * kMegabyte));
  heap.take_large(5, 10);
  const Holdings holdings = heap.result();
  EXPECT_THAT(by_line(holdings), ElementsAre(Pair(3, 50 * kPage), Pair(4, 8 * kMegabyte)));
  EXPECT_EQ(holdings.unexplained(), 0);
}

TEST(PhpLedger, ABlockThatMovesCountsOnce) {
  ModelHeap heap;
  const Address old = heap.take_huge(1, 4 * kMegabyte);
  heap.take_huge(1, 5 * kMegabyte);
  heap.look();
  heap.free_huge(old);
  heap.look();
  heap.look();
  heap.forget_peak();
  EXPECT_THAT(by_line(heap.result()), ElementsAre(Pair(1, 5 * kMegabyte)));
}

TEST(PhpLedger, SaysWhenThePeakWasNotSeen) {
  ModelHeap heap;
  heap.take_large(1, 100);
  heap.free_huge(heap.take_huge(kUnseen, 4 * kMegabyte));
  EXPECT_EQ(heap.result().unseen, 4 * kMegabyte);
}

TEST(PhpLedger, ReportsTheLargestRequest) {
  ModelHeap heap;
  for (const uint32_t line : {1, 3, 2}) {
    heap.take_large(line, 100 * line);
    heap.end_request();
  }
  EXPECT_THAT(by_line(heap.result()), ElementsAre(Pair(3, 300 * kPage)));
}

// Only line 2 ever needs a new page.
TEST(PhpLedger, SmallBlocksInThePlaceOfFreedOnesAreNotTheirTakers) {
  ModelHeap heap;
  heap.take_small(1, 100);
  for (int round = 0; round < 3; ++round) {
    const std::vector<Address> runs = heap.take_small(2, 80);
    heap.set_small_free(runs, true);
    heap.look();
    heap.set_small_free(runs, false);
    heap.look();
  }
  heap.take_large(3, 50);
  const Holdings holdings = heap.result();
  EXPECT_THAT(by_line(holdings), ElementsAre(Pair(1, 100 * kPage), Pair(3, 50 * kPage)));
  EXPECT_EQ(holdings.reused, 240 * kPage);
}

TEST(PhpLedger, MissedRunsGoToALineThatKeepsTheirSizeBeforeAndAfter) {
  ModelHeap heap;
  heap.take_large(kUnseen, 3);
  heap.look();
  heap.take_large(1, 3);
  for (int round = 0; round < 10; ++round) heap.free_large(heap.take_large(2, 3));
  heap.look();
  for (const uint32_t pages : {3, 3, 3, 5}) heap.take_large(kUnseen, pages);
  heap.free_large(heap.take_large(2, 3));
  heap.take_large(3, 3);
  heap.take_large(1, 3);
  const Holdings holdings = heap.result();
  EXPECT_THAT(by_line(holdings), ElementsAre(Pair(1, 15 * kPage), Pair(3, 3 * kPage)));
  EXPECT_EQ(holdings.missed, 8 * kPage);
}

RC_GTEST_PROP(PhpLedger, RowsAddUpToThePeak, (const std::vector<std::tuple<uint8_t, uint8_t, bool>>& steps)) {
  ModelHeap heap;
  std::vector<Address> blocks;
  for (const auto& [line, pages, frees] : steps) {
    blocks.push_back(heap.take_large(line % 4, pages + 1));
    if (!frees) continue;
    std::swap(blocks[pages % blocks.size()], blocks.back());
    heap.free_large(blocks.back());
    blocks.pop_back();
  }
  const Holdings holdings = heap.result();
  int64_t sum = holdings.unexplained();
  for (const Sample& sample : holdings.samples) sum += sample.weight;
  RC_ASSERT(sum == holdings.total);
  RC_ASSERT(sum <= heap.peak() && sum >= heap.peak() * 95 / 100);
}

}  // namespace
}  // namespace hotline::php
