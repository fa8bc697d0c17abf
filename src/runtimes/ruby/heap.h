#pragma once

#include "runtimes/ruby/layout.h"

namespace hotline::ruby {

// The collector at one instant. It frees and moves objects only once it has marked them, so one that is in
// use stays where it is until the next marking ends; and an old one, until a major collection's does.
struct HeapState {
  uint64_t markings = 0;  // That have ended.
  uint64_t majors = 0;    // That have begun.
  uint64_t compactions = 0;
  bool is_marking = false;
  bool is_collecting = false;
  bool is_compacting = false;
};

// Where the collector keeps that. The places move with patch releases, so they come from the code of two
// exported functions.
struct Heap {
  // Nothing while the VM has no heap. `during_gc` and `gc_count` are those functions.
  static std::optional<Heap> find(const Memory& live, Address during_gc, Address gc_count);

  void copy(Recipe& recipe) const;
  std::optional<HeapState> read(const Memory& memory) const;

  Address vm = 0;  // The rb_vm_t that it belongs to.
  Address flags = 0;
  Address counters = 0;
};

}  // namespace hotline::ruby
