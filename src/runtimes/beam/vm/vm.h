#pragma once

#include <array>

#include "runtimes/beam/code/code_block.h"
#include "runtimes/beam/terms/atoms.h"
#include "runtimes/beam/vm/origins.h"
#include "runtimes/beam/vm/schedulers.h"
#include "runtimes/kit/fields.h"

namespace hotline::beam {

// Offsets in `struct process` (erts/emulator/beam/erl_process.h), which patch releases change too.
struct ProcessLayout {
  static constexpr kit::FieldOf<Term> kId = 0;
  kit::FieldOf<Address> registration;
  kit::FieldOf<Address> stack_top;
  kit::FieldOf<Address> stack_end;  // Heap and stack share a block, and grow towards each other.
  kit::FieldOf<Address> pc;
  kit::FieldOf<Term> group_leader;
  kit::FieldOf<Mfa> initial_call;
  kit::FieldOf<uint32_t> state;  // The last field that a stack needs.

  kit::FieldOf<Address> heap_top() const { return stack_top - 8; }
  kit::FieldOf<Address> heap_start() const { return stack_end - 8; }
  kit::FieldOf<Address> dictionary() const { return initial_call - 32; }
  kit::FieldOf<Address> current_function() const { return initial_call + 24; }
  uint32_t size() const { return state.end(); }
};

// RegProc, in register.h.
struct Registration {
  uint64_t hash_bucket[2];
  Address process;
  Address port;
  Term name;
};

// `struct ranges`, in beam_ranges.c: the loaded modules, for one of the three code indices.
struct RangeTable {
  Address ranges = 0;
  uint64_t count = 0;
  uint64_t capacity = 0;
  Address cursor = 0;
  bool operator==(const RangeTable&) const = default;
};
using RangeTables = std::array<RangeTable, 3>;
inline constexpr uint64_t kMaxModules = 1 << 20;

// Where one running VM keeps what we read.
struct Vm {
  const Release& release;
  Atoms atoms;
  ProcessLayout process;
  Address process_table = 0;
  uint64_t process_table_size = 0;
  Schedulers schedulers;
  Origins origins;

  Address range_tables = 0;
  Address active_code_index = 0;
  Address debugger_list = 0;
  Address purger = 0;
  Address purger_reductions = 0;  // See CodeIndex.

  std::unique_ptr<CodeBlock> fragments;  // global::garbage_collect and its like.
  std::unique_ptr<CodeBlock> stubs;      // erts_beamasm:normal_exit/0 and its like.
  std::vector<uint8_t> footer_start;     // The bytes that follow every module's last function.
  bool has_frame_pointers = false;
  Address normal_exit = 0;
  Address erts_schedule = 0;
  LightBifFacts light_bif;
};

}  // namespace hotline::beam
