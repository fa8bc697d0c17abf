#include "runtimes/beam/memory/heap_view.h"

namespace hotline::beam {
namespace {

constexpr uint64_t kMostWords = uint64_t{1} << 38;
constexpr uint64_t kMostMessages = uint64_t{1} << 34;

// ErtsSignalInQueue, and the start of the other queues.
struct SignalQueue {
  Address first;
  Address last_link;
  uint64_t messages;

  bool lies_at(Address address) const { return (first == 0) == (last_link == address) && last_link != 0; }
};

uint64_t sane_count(uint64_t messages) { return messages < kMostMessages ? messages : 0; }

}  // namespace

std::optional<HeapLayout> HeapLayout::measure(const Vm& vm, const Memory& memory) {
  const ProcessLayout& known = vm.process;
  const bool is_split = vm.release.counts_inner_queue;
  const uint32_t inner_queue = known.group_leader + 32;
  const uint32_t middle_queue = inner_queue + (is_split ? 32 : 24);
  const uint32_t arriving_queue = known.state + 16;
  const uint32_t high_water = known.initial_call + 48;
  const HeapLayout layout{
      .process = known,
      .flags = vm.release.flags_follow_stack_top ? known.stack_top + 36 : known.group_leader - 8,
      .abandoned_heap = known.stack_end + 8,
      .heap_words = known.stack_end + 16,
      .high_water = high_water,
      .old_end = high_water + 8,
      .old_top = high_water + 16,
      .old_start = high_water + 24,
      .fragment_words = known.state - 56,
      .inner_messages = is_split ? inner_queue + 24 : 0,
      .middle_messages = middle_queue + (is_split ? 32 : 40),
      .arriving_messages = arriving_queue + uint32_t{offsetof(SignalQueue, messages)},
      .queue_buffers = arriving_queue + 40};

  const auto bytes = memory.read_bytes(vm.purger, layout.size());
  if (!bytes) return std::nullopt;
  const kit::Record purger{vm.purger, *bytes};
  const auto is_empty_queue = [&](uint32_t offset) {
    const SignalQueue queue = purger[kit::FieldOf<SignalQueue>(offset)];
    return queue.first == 0 && queue.lies_at(vm.purger + offset);
  };
  constexpr Address kNoFragment = ~Address{7};  // ERTS_INVALID_HFRAG_PTR, in Process::live_hf_end.
  const HeapView view(purger, layout);
  const bool holds = is_empty_queue(inner_queue) && is_empty_queue(middle_queue) &&
                     is_empty_queue(arriving_queue) && view.queued_messages() == 0 &&
                     purger[kit::FieldOf<Address>(layout.fragment_words - 16)] == kNoFragment &&
                     view.heap_bytes() && view.young(memory);
  return holds ? std::optional(layout) : std::nullopt;
}

std::optional<uint64_t> HeapView::heap_bytes() const {
  const uint64_t words = record_[layout_.heap_words];
  const uint64_t fragment_words = record_[layout_.fragment_words];
  const uint64_t block = record_[layout_.process.stack_end] - record_[layout_.process.heap_start()];
  const Address old_start = record_[layout_.old_start];
  const uint64_t old_bytes = record_[layout_.old_end] - old_start;
  const bool agree = (block == words * 8 || record_[layout_.abandoned_heap] != 0) &&
                     record_[layout_.old_top] - old_start <= old_bytes &&
                     (old_start != 0 || old_bytes == 0) &&
                     std::max({words, fragment_words, old_bytes / 8}) < kMostWords;
  return agree ? std::optional((words + fragment_words) * 8 + old_bytes) : std::nullopt;
}

std::optional<YoungHeap> HeapView::young(const Memory& memory) const {
  Address start = record_[layout_.process.heap_start()];
  Address top = record_[layout_.process.heap_top()];
  const uint64_t words = record_[layout_.heap_words];
  Address high_water = record_[layout_.high_water];
  uint64_t in_fragment = 0;
  // delay_garbage_collection(), in erl_gc.c, notes in the old block's last word how much of it was used.
  // Since OTP 27 it also moves the high-water mark to the fragment, and keeps the old one past that one's
  // end.
  if (const Address abandoned = record_[layout_.abandoned_heap]; abandoned != 0) {
    const auto used = memory.read<uint64_t>(abandoned + words * 8 - 8);
    if (!used || *used > words) return std::nullopt;
    if (high_water == start)
      high_water = memory.read<Address>(record_[layout_.process.stack_end]).value_or(0);
    in_fragment = top - start;
    start = abandoned;
    top = abandoned + *used * 8;
  }
  const uint64_t fragment_words = record_[layout_.fragment_words];
  if (high_water < start || top < high_water || (top - start) / 8 > words ||
      std::max({words, fragment_words, in_fragment / 8}) >= kMostWords) {
    return std::nullopt;
  }
  return YoungHeap{top - high_water + in_fragment + fragment_words * 8, high_water, record_[layout_.old_top]};
}

uint64_t HeapView::fetched_messages() const {
  return (layout_.inner_messages != 0 ? sane_count(record_[layout_.inner_messages]) : 0) +
         sane_count(record_[layout_.middle_messages]);
}

uint64_t HeapView::queued_messages() const {
  return fetched_messages() + sane_count(record_[layout_.arriving_messages]);
}

bool HeapView::may_be_fetching() const {
  const uint64_t arriving = record_[layout_.arriving_messages];
  return arriving != 0 && arriving <= fetched_messages();
}

uint64_t HeapView::buffered_messages(const Memory& live) const {
  // ErtsSignalInQueueBuffer.
  struct Buffer {
    uint64_t mutex_and_counts[7];
    SignalQueue queue;
    uint64_t rest_of_cache_lines[6];
  };
  const Address address = record_[layout_.queue_buffers];
  const auto buffers = address != 0 ? live.read<std::array<Buffer, 64>>(address) : std::nullopt;
  uint64_t messages = 0;
  for (size_t index = 0; buffers && index < buffers->size(); ++index) {
    const SignalQueue& queue = (*buffers)[index].queue;
    if (queue.first != 0) messages += sane_count(queue.messages);
  }
  // They are freed only some time after the process has let go of them.
  return messages != 0 && layout_.queue_buffers.read(live, record_.address) == address ? messages : 0;
}

void copy_heap_fields(Recipe& recipe, const HeapLayout& layout, Recipe::Value process) {
  const Recipe::Value abandoned = layout.abandoned_heap.load(recipe, process);
  recipe.when(abandoned, Recipe::Test::different, 0, [&] {
    recipe.copy(recipe.add(abandoned, layout.heap_words.load(recipe, process), 8), -8, 8);
    recipe.copy(layout.process.stack_end.load(recipe, process), 0, 8);
  });
}

}  // namespace hotline::beam
