#include "runtimes/php/memory/heap_view.h"

#include "runtimes/php/x86_64.h"

// zend_mm_heap lies in the first chunk's header. It is private, and gains members even in patch releases. So
// only its start is taken as known; the rest is found by two words whose values are, and then checked:
//
//   heap, next, prev, free pages │ size, peak … huge list, FIRST CHUNK, cache, chunks … │ used │ ONE PAGE,
//   map…

namespace hotline::php {
namespace {

// zend_mm_chunk, and the heap within it.
constexpr kit::FieldOf<Address> kChunkHeap = 0;
constexpr kit::FieldOf<Address> kNextChunk = 8;
constexpr kit::FieldOf<uint32_t> kFreePages = 24;
constexpr uint32_t kHeapSlot = 64;
constexpr kit::FieldOf<uint64_t> kHeapSize = kHeapSlot + 16;
constexpr kit::FieldOf<uint64_t> kHeapPeak = kHeapSlot + 24;
// Where the two searches begin, and how many words they try.
constexpr uint32_t kEarliestMainChunk = kHeapSlot + 312;
constexpr uint32_t kMainChunkToEarliestMap = 128;
constexpr uint32_t kSearchedWords = 32;
// From zend_mm_heap::main_chunk.
constexpr int32_t kToHugeList = -8;
constexpr kit::FieldOf<uint32_t> kChunkCount = 16;

constexpr uint32_t kHeaderRun = PageInfo::kLarge | 1;
constexpr uint32_t kUsedBytes = kChunkPages / 8;
constexpr uint32_t kMapBytes = kChunkPages * sizeof(PageInfo);
constexpr uint32_t kFirstHeaderBytes = 3072;
// They leave a recipe room for the stack.
constexpr uint32_t kMostChunks = 1024;
constexpr uint32_t kMostHugeBlocks = 512;

// zend_mm_huge_list.
struct HugeNode {
  Range block;
  Address next = 0;
};

// A census reads every chunk, so it is taken by lot, at a cost that does not grow with the heap.
class HeapRecipe {
 public:
  using Value = Recipe::Value;
  using Variable = Recipe::Variable;
  using Test = Recipe::Test;

  HeapRecipe(Recipe& recipe, Value first_chunk) : recipe_(recipe), first_(first_chunk) {
    recipe_.copy(first_, 0, kFirstHeaderBytes);
  }

  void write(const Allocator& allocator) {
    main_chunk_ = search(recipe_.add(first_, kEarliestMainChunk), first_, sizeof(Address));
    const Value map = search(recipe_.add(main_chunk_, kMainChunkToEarliestMap), kHeaderRun, sizeof(PageInfo));
    map_offset_ = recipe_.add(map, first_, -1);
    size_ = kHeapSize.load(recipe_, first_);
    const Value huge_list = recipe_.load(main_chunk_, kToHugeList);
    const Value chunks = kChunkCount.load(recipe_, main_chunk_);
    const Variable covered = recipe_.variable(1);
    recipe_.repeat_while(covered, Test::below, chunks, 16, [&] {
      recipe_.assign(covered, recipe_.add(covered, covered));
      recipe_.assign(chunk_share_, recipe_.bits(chunk_share_, UINT64_MAX, 1));
    });

    const Value pc = recipe_.from_register(kProgramCounter);
    const Value taken = recipe_.from_register(kResultRegister);
    recipe_.assign(lot_, recipe_.add(recipe_.add(size_, pc), taken));
    const Variable chance = chance_for(64);
    const auto at_run = [&](int32_t chunks_read) {
      copy_chunk(recipe_.bits(taken, -kChunkSize), kCertain);
      recipe_.assign(chance, chance_for(chunks_read));
    };
    recipe_.when(pc, Test::equal, allocator.took_small, [&] { at_run(1); });
    recipe_.when(pc, Test::equal, allocator.took_large, [&] { at_run(8); });
    recipe_.when(pc, Test::equal, allocator.took_huge, [&] { recipe_.copy(huge_list, 0, sizeof(HugeNode)); });
    recipe_.when(pc, Test::equal, allocator.empties_heap, [&] { recipe_.assign(chance, kCertain); });
    recipe_.when(draw(), Test::below, chance, [&] { take_census(huge_list); });
  }

 private:
  static constexpr uint32_t kCertain = 1 << 16;

  Value search(Variable at, Value wanted, uint32_t size) {
    const Variable found = recipe_.load(at, 0, size);
    recipe_.repeat_while(found, Test::different, wanted, kSearchedWords, [&] {
      recipe_.assign(at, recipe_.add(at, sizeof(Address)));
      recipe_.assign(found, recipe_.load(at, 0, size));
    });
    return at;
  }

  // Below kCertain.
  Variable draw() {
    constexpr int32_t kMultiplier = 1664525237;
    recipe_.assign(lot_, recipe_.add(kMultiplier, lot_, kMultiplier));
    return recipe_.bits(lot_, kCertain - 1, 32);
  }

  // That picks about so many of all chunks.
  Variable chance_for(int32_t chunks) { return recipe_.add(0, chunk_share_, chunks); }

  void copy_chunk(Value chunk, Value chance_of_map) {
    recipe_.when(chunk, Test::different, first_, [&] {
      const Value map = recipe_.add(chunk, map_offset_);
      recipe_.copy(map, -int64_t{kUsedBytes}, kUsedBytes);
      recipe_.when(draw(), Test::below, chance_of_map, [&] { recipe_.copy(map, 0, kMapBytes); });
      recipe_.copy(chunk, 0, kFreePages.end());
    });
  }

  void for_each_chunk(const std::function<void(Value)>& each) {
    const Variable chunk = recipe_.variable(first_);
    const Variable next = recipe_.variable(0);
    recipe_.repeat_while(next, Test::different, first_, kMostChunks, [&] {
      each(chunk);
      recipe_.assign(next, kNextChunk.load(recipe_, chunk));
      recipe_.assign(chunk, next);
    });
  }

  void take_census(Value huge_list) {
    // Until the end: all pages and huge blocks, less what is in use of them.
    const Variable slack = recipe_.add(0, size_, -1);
    const Value chance_of_map = chance_for(3);
    for_each_chunk([&](Value chunk) {
      copy_chunk(chunk, chance_of_map);
      const Value pages = recipe_.add(kChunkPages - 1, kFreePages.load(recipe_, chunk), -1);
      recipe_.assign(slack, recipe_.add(slack, pages, kPageSize));
    });
    recipe_.follow(huge_list, offsetof(HugeNode, next), kMostHugeBlocks, [&](Value node) {
      recipe_.copy(node, 0, sizeof(HugeNode));
      recipe_.assign(slack, recipe_.add(slack, recipe_.load(node, offsetof(Range, size))));
    });
    constexpr uint64_t kUsualSlack = 256 << 10;
    recipe_.when(recipe_.add(recipe_.bits(size_, UINT64_MAX, 6), kUsualSlack), Test::below, slack, [&] {
      constexpr int32_t kProbes = 16;
      const Value chance = chance_for(kProbes);
      for_each_chunk([&](Value chunk) {
        const Variable spent = draw();
        recipe_.repeat_while(spent, Test::below, chance, kProbes, [&] {
          probe(chunk);
          recipe_.assign(spent, recipe_.add(spent, kCertain));
        });
      });
    });
  }

  void probe(Value chunk) {
    const Value page = recipe_.bits(draw(), kChunkPages - 1, 7);
    const Value entry = recipe_.add(recipe_.add(chunk, map_offset_), page, sizeof(PageInfo));
    const Value info = recipe_.load(entry, 0, sizeof(PageInfo));
    recipe_.when(PageInfo::kSmall - 1, Test::below, info, [&] {
      const Value first = recipe_.add(page, recipe_.bits(info, kChunkPages - 1, PageInfo::kPlaceShift), -1);
      recipe_.copy(recipe_.add(chunk, first, kPageSize), 0, sizeof(Address));
    });
  }

  Recipe& recipe_;
  const Value first_;
  Value main_chunk_ = 0;
  Value map_offset_ = 0;
  Value size_ = 0;
  const Variable lot_ = recipe_.variable(0);
  const Variable chunk_share_ = recipe_.variable(kCertain);  // About kCertain over the number of chunks.
};

class HeapReader {
 public:
  HeapReader(const SnapshotMemory& memory, Address first_chunk) : memory_(memory), first_(first_chunk) {}

  std::optional<HeapView> read() {
    main_chunk_ = search<Address>(first_ + kEarliestMainChunk, first_);
    map_offset_ = search(main_chunk_ + kMainChunkToEarliestMap, kHeaderRun) - first_;
    view_.size_address = first_ + kHeapSize;
    view_.size = kHeapSize.read(memory_, first_).value_or(0);
    view_.peak = kHeapPeak.read(memory_, first_).value_or(0);
    if (main_chunk_ == 0 || std::max(view_.size, view_.peak) > kLargestHeap || !add_chunk(first_))
      return std::nullopt;
    view_.is_census = add_other_chunks() && add_huge_blocks();
    if (!view_.is_census) view_.chunks.resize(1);
    return std::move(view_);
  }

  Range huge_block_at(Address start) const {
    const auto node = huge_node(memory_.word(main_chunk_ + kToHugeList).value_or(0));
    return node && node->block.start == start ? node->block : Range{};
  }

  // With its map, which `view` then has.
  Range run_at(Address start, HeapView& view) const {
    auto chunk = read_chunk(chunk_of(start), kMapBytes);
    const uint32_t first = page_of(start);
    if (!chunk || start % kPageSize != 0 || first == 0 || !chunk->used[first]) return {};
    uint32_t pages = chunk->map[first].large_pages();
    while (chunk->map[first].is_small() && first + pages < kChunkPages && chunk->used[first + pages] &&
           chunk->map[first + pages].place_in_run() == pages) {
      ++pages;
    }
    if (chunk->start != first_) view.chunks.push_back(std::move(*chunk));
    return {start, pages * kPageSize};
  }

 private:
  template <typename T>
  Address search(Address at, T wanted) const {
    for (uint32_t tried = 0; tried <= kSearchedWords; ++tried, at += sizeof(Address)) {
      if (memory_.read<T>(at) == wanted) return at;
    }
    return 0;
  }

  // A timer may find a chunk in the middle of a change.
  std::optional<HeapView::Chunk> read_chunk(Address start, size_t least_map_bytes) const {
    const Bytes bytes = memory_.view(start + map_offset_ - kUsedBytes, kUsedBytes + least_map_bytes);
    if (bytes.empty() || start % kChunkSize != 0 || kChunkHeap.read(memory_, start) != first_ + kHeapSlot)
      return std::nullopt;
    HeapView::Chunk chunk{start,
                          std::bit_cast<std::bitset<kChunkPages>>(
                              *reinterpret_cast<const std::array<uint8_t, kUsedBytes>*>(bytes.data()))};
    if (!chunk.used[0] || kFreePages.read(memory_, start) != kChunkPages - chunk.used.count())
      return std::nullopt;
    if (bytes.size() >= kUsedBytes + kMapBytes) {
      chunk.map.resize(kChunkPages);
      std::memcpy(chunk.map.data(), &bytes[kUsedBytes], kMapBytes);
    }
    return chunk;
  }

  bool add_chunk(Address start) {
    auto chunk = read_chunk(start, 0);
    if (chunk) view_.chunks.push_back(std::move(*chunk));
    return chunk.has_value();
  }

  bool add_other_chunks() {
    const auto count = kChunkCount.read(memory_, main_chunk_);
    while (view_.chunks.size() <= kMostChunks) {
      const Address next = kNextChunk.read(memory_, view_.chunks.back().start).value_or(0);
      if (next == first_) return view_.chunks.size() == count;
      if (!add_chunk(next)) break;
    }
    return false;
  }

  std::optional<HugeNode> huge_node(Address address) const {
    const auto node = memory_.read<HugeNode>(address);
    const bool is_sane = node && node->block.start % kChunkSize == 0 && node->block.size <= kLargestHeap;
    return is_sane ? node : std::nullopt;
  }

  bool add_huge_blocks() {
    for (Address next = memory_.word(main_chunk_ + kToHugeList).value_or(0); next != 0;) {
      const auto node = huge_node(next);
      if (!node || view_.huge_blocks.size() == kMostHugeBlocks) return false;
      view_.huge_blocks.push_back(node->block);
      next = node->next;
    }
    return true;
  }

  const SnapshotMemory& memory_;
  const Address first_;
  Address main_chunk_ = 0;
  uint64_t map_offset_ = 0;
  HeapView view_;
};

}  // namespace

// Every chunk points to its heap, and the VM's stack lies in one. That is so in a thread-safe build too.
void HeapView::copy(Recipe& recipe, Recipe::Value vm_stack, const Allocator& allocator) {
  using Test = Recipe::Test;
  const Recipe::Variable inside = recipe.variable(vm_stack);
  const Recipe::Value pc = recipe.from_register(kProgramCounter);
  for (const Address place : {allocator.took_small, allocator.took_large})
    recipe.when(pc, Test::equal, place,
                [&] { recipe.assign(inside, recipe.from_register(kResultRegister)); });
  const Recipe::Value chunk = recipe.bits(inside, -kChunkSize);
  recipe.copy(chunk, kChunkHeap, sizeof(Address));
  const Recipe::Value heap = kChunkHeap.load(recipe, chunk);
  recipe.when(recipe.bits(heap, kChunkSize - 1), Test::equal, kHeapSlot,
              [&] { HeapRecipe(recipe, recipe.bits(heap, -kChunkSize)).write(allocator); });
}

std::optional<HeapView> HeapView::read(const Snapshot& snapshot, Address vm_stack,
                                       const Allocator& allocator) {
  const SnapshotMemory memory(snapshot.memory);
  const Address pc = snapshot.registers.pc();
  const Address result = snapshot.registers.get(kResultRegister).value_or(0);
  const bool is_at_run = pc == allocator.took_small || pc == allocator.took_large;
  const Address heap = kChunkHeap.read(memory, chunk_of(is_at_run ? result : vm_stack)).value_or(0);
  if (heap % kChunkSize != kHeapSlot) return std::nullopt;
  HeapReader reader(memory, chunk_of(heap));
  std::optional<HeapView> view = reader.read();
  if (!view) return std::nullopt;
  if (is_at_run) view->taken = reader.run_at(result, *view);
  if (pc == allocator.took_huge) view->taken = reader.huge_block_at(result);
  for (const MemoryPiece& piece : snapshot.memory) {
    if (piece.bytes.size() != sizeof(Address) || piece.start % kPageSize != 0) continue;
    Probe& probe = view->probes.emplace_back(Probe{piece.start});
    std::memcpy(&probe.word, piece.bytes.data(), sizeof probe.word);
  }
  return view;
}

}  // namespace hotline::php
