#pragma once

#include "runtimes/beam/memory/heap_view.h"
#include "runtimes/kit/address_cache.h"
#include "unwind/runtime.h"

namespace hotline::beam {

// What one hit of a breakpoint has found that no earlier one did.
struct NewBytes {
  enum class Seen : uint8_t {
    at_collection,  // By a normal scheduler, which counts those.
    elsewhere,      // At an exit, say.
    always,         // It stands only for itself.
  };
  uint64_t bytes = 0;
  Seen seen = Seen::elsewhere;
};

// Erlang code allocates by moving a register, so bytes can be counted only when a heap is emptied: at a
// collection, at hibernation, and when the process exits. Each of those functions takes the process first.
class Collections {
 public:
  // Nothing, but a note, if they cannot be found.
  static std::optional<Collections> find(RuntimeHost& host, const Memory& live, const Vm& vm,
                                         const HeapLayout& layout);

  std::vector<Breakpoint> breakpoints() const;
  // Of ErtsSchedulerData::gc_info; 0 if it was not found.
  uint32_t counts_offset() const { return counts_offset_; }

  // Nothing if the heap makes no sense.
  std::optional<NewBytes> take(const HeapView& view, const Snapshot& hit, bool is_on_dirty_scheduler);

 private:
  struct Sighting {
    Nanoseconds first = 0;
    YoungHeap counted;
  };

  Address collector_ = 0;
  Address exit_ = 0;
  // No generated code calls these two, so they take a symbol.
  Address hibernation_ = 0;
  Address dirty_task_ = 0;
  uint32_t counts_offset_ = 0;
  kit::AddressCache<Sighting, Term> sightings_;  // Proved by pid.
};

}  // namespace hotline::beam
