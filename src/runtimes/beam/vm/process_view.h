#pragma once

#include "runtimes/beam/vm/vm.h"

namespace hotline::beam {

// An Erlang process as it was copied.
class ProcessView {
 public:
  ProcessView(kit::Record record, const ProcessLayout& layout) : record_(record), layout_(&layout) {}

  static std::optional<ProcessView> find(Address address, const ProcessLayout& layout,
                                         const SnapshotMemory& memory) {
    const auto record = kit::Record::in(memory, address, layout.size());
    return record ? std::optional(ProcessView(*record, layout)) : std::nullopt;
  }

  Address address() const { return record_.address; }
  Term pid() const { return record_[ProcessLayout::kId]; }
  Address registration() const { return record_[layout_->registration]; }
  Mfa initial_call() const { return record_[layout_->initial_call]; }
  Address dictionary() const { return record_[layout_->dictionary()]; }
  Address stack_end() const { return record_[layout_->stack_end]; }
  // These three are up to date only where the VM has stored them for C code to see.
  Address stack_top() const { return record_[layout_->stack_top]; }
  Address pc() const { return record_[layout_->pc]; }
  Address current_function() const { return record_[layout_->current_function()]; }

  bool is_collecting_garbage() const {
    constexpr uint32_t kCollecting = 1 << 17;  // ERTS_PSFLG_GC
    return (record_[layout_->state] & kCollecting) != 0;
  }
  bool is_free() const {
    constexpr uint32_t kFree = 1 << 10;  // ERTS_PSFLG_FREE
    return (record_[layout_->state] & kFree) != 0;
  }
  // False for a moment while a collection moves the stack.
  bool heap_holds(Address address) const {
    return record_[layout_->heap_start()] <= address && address <= stack_end();
  }

 private:
  kit::Record record_;
  const ProcessLayout* layout_;
};

}  // namespace hotline::beam
