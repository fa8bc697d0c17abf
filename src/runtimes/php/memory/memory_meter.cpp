#include "runtimes/php/memory/memory_meter.h"

#include "profile/memory.h"
#include "unwind/held_memory.h"

namespace hotline::php {
namespace {

constexpr uint64_t kMostRefills = 3;  // Of the peak.

}  // namespace

// Temporaries can hit at any rate. So each kind of block has a budget that the others cannot use up, and the
// heap's growth earns further hits, up to a few times its peak. So do pages for small blocks, which are
// taken only once in a request.
bool MemoryMeter::set_breakpoints() {
  const uint64_t earned = 2 * growth_ / kPageSize;
  const uint64_t for_small = std::min(small_hits_, kMostRefills * largest_size_ / kPageSize);
  return host_.set_breakpoints(
      {{.address = allocator_.took_small, .budget = 0, .earned_hits = earned + for_small},
       {.address = allocator_.took_large, .budget = 1, .earned_hits = earned},
       {.address = allocator_.took_huge, .budget = 2, .earned_hits = earned / kChunkPages},
       {.address = allocator_.empties_heap, .may_rest = false}},
      true);
}

void MemoryMeter::earn_hits(uint64_t heap_size) {
  constexpr uint64_t kLeastStep = 512 << 10;
  level_ = std::min(level_, heap_size);
  if (heap_size < level_ + std::max(kLeastStep, level_ / 64) || heap_size > kLargestHeap) return;
  largest_size_ = std::max(largest_size_, heap_size);
  const uint64_t growth = std::min(growth_ + heap_size - level_, kMostRefills * largest_size_);
  level_ = heap_size;
  if (std::exchange(growth_, growth) != growth) set_breakpoints();
}

// A script's heap may grow, and the script die of it, before the next sample. So breakpoints that rest must
// wake at once, and names be read.
void MemoryMeter::poll() {
  if (vm_.sapi != Vm::Sapi::command_line) return;
  host_.hurry();
  if (may_have_missed_) earn_hits(host_.target().memory.read<uint64_t>(size_address_).value_or(0));
}

std::optional<HeapView> MemoryMeter::read_heap(const Snapshot& snapshot) {
  const SnapshotMemory memory(snapshot.memory);
  const auto globals = vm_.globals.find_in(snapshot, memory);
  const auto vm_stack = globals ? vm_.layout().vm_stack.read(memory, globals->executor) : std::nullopt;
  if (!vm_stack) return std::nullopt;
  std::optional<HeapView> view = HeapView::read(snapshot, *vm_stack, allocator_);
  has_met_other_heap_ |= !view && *vm_stack != 0;
  if (view && std::exchange(size_address_, view->size_address) == 0) {
    host_.note(
        "for PHP, live is the heap at its peak, and alloc the pages that it took: values under 3 KB that are "
        "soon freed take none, and do not show");
  }
  return view;
}

Allocation MemoryMeter::look_at(const Snapshot& snapshot) {
  book_latest_hit();
  const bool is_hit = snapshot.trigger == Trigger::breakpoint;
  constexpr uint64_t kHitsBeforeAnyRest = 1500;
  may_have_missed_ |= is_hit && ++hits_ > kHitsBeforeAnyRest;
  std::optional<HeapView> view = read_heap(snapshot);
  if (view) earn_hits(view->size);
  constexpr uint64_t kHitsAtOnce = 256;
  if (is_hit && snapshot.registers.pc() == allocator_.took_small && ++small_hits_ % kHitsAtOnce == 0)
    set_breakpoints();
  if (view && is_hit && view->taken.size != 0) {
    const Range taken = latest_hit_.emplace(Hit{snapshot.tid, std::move(*view)}).view.taken;
    return {.bytes = taken.size, .block = taken.start};
  }
  if (view) heaps_[snapshot.tid].update(*view, nullptr);
  if (is_hit && snapshot.registers.pc() == allocator_.empties_heap) heaps_[snapshot.tid].end_request();
  return {};
}

void MemoryMeter::book_latest_hit() {
  const std::optional<Hit> hit = std::exchange(latest_hit_, std::nullopt);
  if (!hit) return;
  const std::optional<Sample> taker = host_.held_memory()->withdraw(hit->view.taken.start);
  heaps_[hit->tid].update(hit->view, taker ? &*taker : nullptr);
}

void MemoryMeter::end_profile() {
  book_latest_hit();
  if (has_met_other_heap_ && size_address_ == 0) {
    host_.note(
        "PHP's memory is not measured, since its own allocator is off; unset USE_ZEND_ALLOC. CPU time is "
        "still recorded");
  }
  const auto add_row = [&](std::string_view why, int64_t bytes) {
    if (bytes <= 0) return;
    const Site site(named_frame(fmt::format("[not sampled: {}]", why), FrameKind::activity));
    host_.add_figure({.measure = kLiveMeasure, .unit = kBytes, .value = bytes, .site = &site});
  };
  for (auto& [tid, heap] : std::exchange(heaps_, {})) {
    const Holdings holdings = heap.take_highest();
    for (const Sample& sample : holdings.samples) host_.held_memory()->add(sample);
    add_row("taken before the recording", holdings.earlier);
    // Blocks of a size that is known at compile time, as the VM's stack is, pass no breakpoint.
    add_row(may_have_missed_ ? "taken while hits were too many" : "PHP's own fixed blocks", holdings.missed);
    add_row("small values in the place of freed ones", holdings.reused);
    add_row("held too briefly", holdings.unseen);
  }
}

}  // namespace hotline::php
