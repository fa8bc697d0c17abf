#pragma once

#include "runtimes/beam/memory/heap_view.h"
#include "runtimes/beam/stack/known_names.h"
#include "unwind/runtime.h"

namespace hotline::beam {

// "[process cache]": all that the stack of an Erlang process's memory says.
Site process_site(std::string_view name);

// Goes through the VM's table of processes again and again, within a budget of CPU time, and keeps the
// largest heaps and message queues.
class Census {
 public:
  static constexpr size_t kRows = 100;  // Of each measure.

  Census(RuntimeHost& host, const Memory& live, const Vm& vm, const HeapLayout& layout, KnownNames& names)
      : host_(host), live_(live), vm_(vm), layout_(layout), names_(names), paid_until_(host.now()) {}

  void poll();
  // A process at a breakpoint, which may end before any sweep has seen it.
  void observe(const HeapView& stopped, const SnapshotMemory& snapshot);
  // Gives the host each process's largest since the last call.
  void report();

 private:
  enum Kind : uint8_t { heap, queue };
  using Sizes = std::array<uint64_t, 2>;  // By Kind.

  // A process that may be among the largest.
  struct Leader {
    Term pid = 0;
    Address address = 0;
    Address registration = 0;  // When it was named.
    std::string task;
    Sizes largest{};
    Sizes latest{};
    Sizes in_sweep{};
  };

  Nanoseconds cpu_time() const { return host_.target().machine->now(CLOCK_THREAD_CPUTIME_ID); }
  void sweep_for(Nanoseconds time);
  bool sweep_some_slots();
  void visit(std::span<const Address> neighbours);
  void end_sweep();
  void revisit_leaders();
  std::optional<Sizes> read_sizes(const HeapView& view) const;
  Leader* rank(const ProcessView& process, const Sizes& sizes, const SnapshotMemory* snapshot);
  std::vector<Leader*> first_by(Kind kind);
  std::vector<Leader*> rows_of(Kind kind);
  void drop_the_small();

  RuntimeHost& host_;
  const Memory& live_;
  const Vm& vm_;
  const HeapLayout& layout_;
  KnownNames& names_;

  absl::flat_hash_map<Term, Leader> leaders_;
  Sizes entry_sizes_{};  // It takes more than one of these to become a leader.
  Sizes sweep_total_{};
  Sizes latest_others_{};  // What the processes without a row had together, in one sweep.
  Sizes largest_others_{};
  uint64_t next_slot_ = 0;
  bool has_swept_ = false;

  Nanoseconds paid_until_;
  Nanoseconds next_look_ = 0;
  std::vector<Address> slots_;
  std::vector<uint8_t> bytes_;
};

}  // namespace hotline::beam
