#pragma once

#include "runtimes/beam/vm/vm.h"

namespace hotline::beam {

// An Erlang process as it was copied.
class ProcessView {
 public:
  // `bytes` are at least layout.size().
  ProcessView(Address address, const ProcessLayout& layout, Bytes bytes)
      : address_(address), layout_(&layout), bytes_(bytes) {}

  static std::optional<ProcessView> find(Address address, const ProcessLayout& layout,
                                         const SnapshotMemory& memory) {
    const Bytes bytes = memory.view(address, layout.size());
    return bytes.empty() ? std::nullopt : std::optional(ProcessView(address, layout, bytes));
  }

  Address address() const { return address_; }
  Term pid() const { return field(ProcessLayout::kId); }
  Address registration() const { return field(layout_->registration); }
  Mfa initial_call() const { return field<Mfa>(layout_->initial_call); }
  Address dictionary() const { return field(layout_->dictionary()); }
  Address stack_end() const { return field(layout_->stack_end); }
  // These three are up to date only where the VM has stored them for C code to see.
  Address stack_top() const { return field(layout_->stack_top); }
  Address pc() const { return field(layout_->pc); }
  Address current_function() const { return field(layout_->current_function()); }

  bool is_collecting_garbage() const {
    constexpr uint32_t kCollecting = 1 << 17;  // ERTS_PSFLG_GC
    return (field<uint32_t>(layout_->state) & kCollecting) != 0;
  }
  // False for a moment while a collection moves the stack.
  bool heap_holds(Address address) const {
    return field(layout_->heap_start()) <= address && address <= stack_end();
  }

 private:
  template <typename T = uint64_t>
  T field(uint32_t offset) const {
    T value;
    std::memcpy(&value, &bytes_[offset], sizeof value);
    return value;
  }

  Address address_;
  const ProcessLayout* layout_;
  Bytes bytes_;
};

}  // namespace hotline::beam
