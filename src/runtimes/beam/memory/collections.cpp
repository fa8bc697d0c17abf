#include "runtimes/beam/memory/collections.h"

#include <algorithm>

namespace hotline::beam {
namespace {

std::vector<uint8_t> code_at(Address start, size_t size, const Memory& live) {
  return live.read_bytes(start, size).value_or(std::vector<uint8_t>{});
}

Address first_c_function_of(const Vm& vm, const CodeBlock& block, std::string_view label,
                            const Memory& live) {
  const auto routine = std::ranges::find(block.parts().routines, label, &Routine::label);
  if (routine == block.parts().routines.end()) return 0;
  for (const Address callee :
       called_addresses(block.bytes_of(*routine), block.parts().start + routine->entry, live)) {
    if (!vm.fragments->contains(callee) && !vm.stubs->contains(callee)) return callee;
  }
  return 0;
}

// garbage_collect(), in erl_gc.c, is static. The JIT's fragment of that name calls a wrapper of it, and it
// begins by testing the process's flags and state.
Address find_collector(const Vm& vm, const HeapLayout& layout, const Memory& live) {
  constexpr size_t kStartOfFunction = 256;
  const Address wrapper = first_c_function_of(vm, *vm.fragments, "global::garbage_collect", live);
  for (const Address callee : called_addresses(code_at(wrapper, kStartOfFunction, live), wrapper, live)) {
    const std::vector<int64_t> offsets = field_offsets(code_at(callee, kStartOfFunction, live));
    const auto is_used = [&](int64_t field) {
      return std::ranges::any_of(offsets,
                                 [&](int64_t offset) { return offset >= field && offset < field + 4; });
    };
    if (is_used(layout.flags) && is_used(layout.process.state)) return callee;
  }
  return 0;
}

// They are all that the collector touches beyond the scheduler's cache of atoms.
uint32_t find_counts(Address collector, const Memory& live) {
  constexpr size_t kCollectorSize = 8 << 10;
  std::vector<int64_t> offsets = field_offsets(code_at(collector, kCollectorSize, live));
  std::erase_if(offsets, [](int64_t offset) { return offset < (16 << 10) || offset > (128 << 10); });
  return offsets.empty() ? 0 : std::ranges::min(offsets);
}

Address find_by_symbol(const Mapping* emulator, std::string_view name) {
  if (emulator == nullptr || !emulator->image || !emulator->image->elf) return 0;
  const auto symbol = emulator->image->elf->find_symbol(name);
  return symbol ? emulator->from_elf(symbol->address) : 0;
}

}  // namespace

std::optional<Collections> Collections::find(RuntimeHost& host, const Memory& live, const Vm& vm,
                                             const HeapLayout& layout) {
  Collections found;
  found.collector_ = find_collector(vm, layout, live);
  found.exit_ = first_c_function_of(vm, *vm.stubs, "erts_beamasm:normal_exit/0", live);
  if (found.collector_ == 0 || found.exit_ == 0) {
    host.note("cannot find the collector of this Erlang VM, so only its heaps, queues and time are recorded");
    return std::nullopt;
  }
  found.counts_offset_ = find_counts(found.collector_, live);
  const Mapping* emulator = host.target().mappings.find(found.collector_);
  found.hibernation_ = find_by_symbol(emulator, "erts_garbage_collect_hibernate");
  found.dirty_task_ = find_by_symbol(emulator, "erts_execute_dirty_system_task");
  if (found.hibernation_ == 0)
    host.note(
        "this Erlang VM has no symbols, so what a process allocates just before it hibernates is missed");
  return found;
}

// A collection on a dirty scheduler is long and rare, and worth too many bytes to be left to chance.
std::vector<Breakpoint> Collections::breakpoints() const {
  std::vector<Breakpoint> all{{collector_}, {exit_}, {hibernation_}, {dirty_task_, false}};
  std::erase_if(all, [](const Breakpoint& each) { return each.address == 0; });
  return all;
}

// The collector is entered again and again while it is disabled, and a long collection is put off until a
// dirty scheduler takes it. Only then can two hits see the same bytes.
std::optional<NewBytes> Collections::take(const HeapView& view, const Snapshot& hit,
                                          bool is_on_dirty_scheduler) {
  using enum NewBytes::Seen;
  constexpr uint64_t kAlwaysDirty = 1 << 20;  // ERTS_POTENTIALLY_LONG_GC_HSIZE, in bytes.
  constexpr Nanoseconds kLongLife = 20 * kMillisecond;
  constexpr size_t kMostProcesses = 1 << 16;
  const Address pc = hit.registers.pc();
  const std::optional<YoungHeap> young = view.young(SnapshotMemory(hit.memory));
  if (!young) return std::nullopt;
  const bool is_large = young->bytes >= kAlwaysDirty && dirty_task_ != 0;
  const bool is_put_off = view.has_flag(HeapView::kCannotCollect) || is_large != (pc == dirty_task_);
  if (is_put_off && pc != exit_) return NewBytes{};

  const ProcessView process = view.process();
  sightings_.trim(kMostProcesses);
  Sighting* sighting = sightings_.find(process.address(), process.pid());
  if (sighting == nullptr) sighting = &sightings_.keep(process.address(), process.pid(), {hit.time}).value;
  const YoungHeap earlier = std::exchange(sighting->counted, *young);
  const bool is_collection = pc == collector_ && !is_on_dirty_scheduler;
  const bool is_repeat = (!is_collection || view.has_flag(HeapView::kMustCollect)) &&
                         earlier.start == young->start && earlier.old_top == young->old_top;
  // A dirty scheduler is never the first to see a small one: the breakpoint rested, and others stand for it.
  const uint64_t counted = is_repeat ? earlier.bytes : is_on_dirty_scheduler && !is_large ? young->bytes : 0;
  // The exit of a process that has been seen for a while is no sample of many.
  const bool is_single = pc == dirty_task_ || (pc == exit_ && hit.time > sighting->first + kLongLife);
  return NewBytes{young->bytes - std::min(counted, young->bytes), is_single       ? always
                                                                  : is_collection ? at_collection
                                                                                  : elsewhere};
}

}  // namespace hotline::beam
