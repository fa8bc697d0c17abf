#pragma once

#include "runtimes/beam/vm/process_view.h"

namespace hotline::beam {

// The fields of `struct process` (erl_process.h) that tell of its memory. Only --alloc needs them, so a VM
// that has them elsewhere still has its time recorded.
struct HeapLayout {
  // Nothing unless the code purger bears them out, which it may fail to for an instant.
  static std::optional<HeapLayout> measure(const Vm& vm, const Memory& memory);

  uint32_t size() const { return queue_buffers.end(); }

  ProcessLayout process;
  kit::FieldOf<uint32_t> flags;
  kit::FieldOf<Address> abandoned_heap;  // While a collection is put off, the heap goes on in a fragment.
  kit::FieldOf<uint64_t> heap_words;
  kit::FieldOf<Address> high_water;  // The end of what survived the last collection.
  kit::FieldOf<Address> old_end;
  kit::FieldOf<Address> old_top;
  kit::FieldOf<Address> old_start;
  kit::FieldOf<uint64_t> fragment_words;
  // A message passes through up to four queues (erl_message.h), the last of them first here.
  kit::FieldOf<uint64_t> inner_messages;  // 0 where the next counts them too.
  kit::FieldOf<uint64_t> middle_messages;
  kit::FieldOf<uint64_t> arriving_messages;
  kit::FieldOf<Address> queue_buffers;
};

// What was put on a heap since its last collection, which the two addresses tell from the one before.
struct YoungHeap {
  uint64_t bytes = 0;
  Address start = 0;
  Address old_top = 0;
};

// The memory of an Erlang process as it was copied. Unless that stood still, fields may be of two moments.
class HeapView {
 public:
  static constexpr uint32_t kMustCollect = 1 << 10;              // F_FORCE_GC
  static constexpr uint32_t kCannotCollect = 1 << 11 | 1 << 13;  // F_DISABLE_GC, F_DELAY_GC

  HeapView(kit::Record record, const HeapLayout& layout) : record_(record), layout_(layout) {}

  ProcessView process() const { return {record_, layout_.process}; }
  bool has_flag(uint32_t mask) const { return (record_[layout_.flags] & mask) != 0; }

  // Both generations with the stack, and the fragments. Nothing if the fields disagree.
  std::optional<uint64_t> heap_bytes() const;
  std::optional<YoungHeap> young(const Memory& memory) const;
  uint64_t queued_messages() const;
  // For an instant, those that the process fetches are counted twice.
  bool may_be_fetching() const;
  // When many send at once to a queue that is off the heap, the VM gives them buffers.
  uint64_t buffered_messages(const Memory& live) const;

 private:
  uint64_t fetched_messages() const;

  kit::Record record_;
  const HeapLayout& layout_;
};

// What HeapView needs beyond a ProcessView.
void copy_heap_fields(Recipe& recipe, const HeapLayout& layout, Recipe::Value process);

}  // namespace hotline::beam
