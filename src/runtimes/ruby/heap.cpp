#include "runtimes/ruby/heap.h"

#include <algorithm>

#include "runtimes/ruby/x86_64.h"

namespace hotline::ruby {
namespace {

// Of rb_objspace_t's `profile`, in gc.c, and from 3.4 in gc/default/default.c.
struct Counters {
  uint64_t minor;
  uint64_t major;
  uint64_t compactions;
  uint64_t unread[4];
  uint64_t all;
};

// Of its `flags`.
constexpr uint8_t kModeBits = 3;
constexpr uint8_t kMarkingMode = 1;
constexpr uint8_t kDuringCollection = 1 << 5;
constexpr uint8_t kDuringCompaction = 1 << 6;

}  // namespace

std::optional<Heap> Heap::find(const Memory& live, Address during_gc, Address gc_count) {
  const std::vector<Load> to_flags = loads_of_getter(live, during_gc);
  if (to_flags.size() < 3 || to_flags.end()[-2].value == 0) return std::nullopt;
  const std::vector<Load> to_count = loads_of_getter(live, gc_count);
  const Address heap = to_flags.back().base;
  const auto from_vm = std::ranges::find(to_flags, heap, &Load::value);
  kit::require(from_vm != to_flags.end() && !to_count.empty() && to_count.back().base == heap);
  return Heap{from_vm->base, to_flags.back().address, to_count.back().address - offsetof(Counters, all)};
}

void Heap::copy(Recipe& recipe) const {
  recipe.copy(flags, 0, 1);
  recipe.copy(counters, 0, sizeof(Counters));
}

std::optional<HeapState> Heap::read(const Memory& memory) const {
  const auto bits = memory.read<uint8_t>(flags);
  const auto counts = memory.read<Counters>(counters);
  // A collection counts in `all` as it starts, and as minor or major a moment later.
  if (!bits || !counts || counts->all - (counts->minor + counts->major) > 1) return std::nullopt;
  const uint64_t begun = counts->minor + counts->major;
  const bool is_marking = (*bits & kModeBits) == kMarkingMode;
  return HeapState{.markings = begun - (is_marking && begun == counts->all),
                   .majors = counts->major,
                   .compactions = counts->compactions,
                   .is_marking = is_marking,
                   .is_collecting = (*bits & kDuringCollection) != 0,
                   .is_compacting = (*bits & kDuringCompaction) != 0};
}

}  // namespace hotline::ruby
