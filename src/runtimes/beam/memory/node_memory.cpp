#include "runtimes/beam/memory/node_memory.h"

namespace hotline::beam {

NodeMemory::NodeMemory(RuntimeHost& host, const Memory& live, const Vm& vm, const HeapLayout& layout,
                       KnownNames& names)
    : layout_(layout), census_(host, live, vm, layout_, names) {
  if (auto collections = Collections::find(host, live, vm, layout_))
    allocations_.emplace(host, live, names, std::move(*collections));
}

void NodeMemory::extend(Recipe& recipe, Recipe::Value scheduler, Recipe::Value process) const {
  if (!allocations_) return;
  copy_heap_fields(recipe, layout_, process);
  allocations_->copy_counts(recipe, scheduler);
}

void NodeMemory::set_breakpoints() {
  if (allocations_ && !allocations_->set_breakpoints()) allocations_.reset();
}

void NodeMemory::add_scheduler(uint32_t tid, SchedulerKind kind, Address record) {
  if (allocations_) allocations_->add_scheduler(tid, kind, record);
}

void NodeMemory::poll() {
  if (allocations_) allocations_->end_round();
  census_.poll();
}

void NodeMemory::on_breakpoint(const Snapshot& hit) {
  const SnapshotMemory memory(hit.memory);
  const auto record =
      kit::Record::in(memory, hit.registers.get(kFirstArgumentRegister).value_or(0), layout_.size());
  if (!allocations_ || !record || !is_pid((*record)[ProcessLayout::kId])) return;
  const HeapView view(*record, layout_);
  census_.observe(view, memory);
  allocations_->on_hit(view, hit);
}

void NodeMemory::end_profile() {
  if (allocations_) allocations_->end_profile();
  census_.report();
}

}  // namespace hotline::beam
