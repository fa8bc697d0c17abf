#pragma once

#include <array>

#include "runtimes/beam/code/code_block.h"
#include "runtimes/beam/terms/atoms.h"
#include "runtimes/beam/vm/schedulers.h"

namespace hotline::beam {

// Offsets in `struct process` (erts/emulator/beam/erl_process.h), which patch releases change too.
struct ProcessLayout {
  static constexpr uint32_t kId = 0;
  uint32_t registration = 0;
  uint32_t stack_top = 0;
  uint32_t stack_end = 0;  // Heap and stack share a block, and grow towards each other.
  uint32_t pc = 0;
  uint32_t initial_call = 0;
  uint32_t state = 0;  // The last field that we read.

  uint32_t heap_top() const { return stack_top - 8; }
  uint32_t heap_start() const { return stack_end - 8; }
  uint32_t dictionary() const { return initial_call - 32; }
  uint32_t current_function() const { return initial_call + 24; }
  uint32_t size() const { return state + 4; }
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
  uint64_t process_table_size = 0;
  Schedulers schedulers;

  Address range_tables = 0;
  Address active_code_index = 0;
  Address debugger_list = 0;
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
