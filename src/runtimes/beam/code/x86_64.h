#pragma once

#include <optional>

#include "base/bytes.h"
#include "capture/registers.h"
#include "process/memory.h"

// The conventions of the JIT's code, as erts/emulator/beam/jit/x86/beam_asm.hpp sets them.
//
// Erlang code runs with rsp on its process's own stack. To call C it moves rsp to the top of the
// scheduler's C stack, which ends just below the Erlang registers, and keeps the Erlang stack
// pointer in rbp or in the process until the call returns.

namespace hotline::beam {

inline constexpr Register kProcessRegister = Register::r13;
inline constexpr Register kStackRegister = Register::rsp;
// The Erlang stack pointer during a light call into C; under +JPperf the frame pointer instead.
inline constexpr Register kFrameRegister = Register::rbp;

inline constexpr Register kFirstArgumentRegister = Register::rdi;  // Of a C function.

// Indexes the entries of a closure or an export, in a call.
inline constexpr Register kCodeIndexRegister = Register::r12;

// For an interrupted frame of generated code.
bool is_on_c_stack(const Registers& registers);

// Whether a call instruction ends at `offset`.
bool follows_call(Bytes code, size_t offset);
// Where the direct call that ends at `offset` leads, as an offset.
std::optional<int64_t> called_offset(Bytes code, size_t offset);
// Where the calls in `code` lead, as far as that is fixed. One that is out of reach goes through a table.
std::vector<Address> called_addresses(Bytes code, Address start, const Memory& memory);
// Each operand's displacement from a register that may point to a structure.
std::vector<int64_t> field_offsets(Bytes code);
// The instructions before the first call, which are the same wherever the code is placed.
Bytes up_to_first_call(Bytes code);

// The end of the first instruction from `start` on that leaves [start, end] whatever happens; else `end`.
size_t first_exit(Bytes code, size_t start, size_t end);

enum class SavedStack : uint8_t { unknown, in_register, in_process };
// Where the code at `offset`, which is on the C stack, will get the Erlang stack pointer back from.
SavedStack find_saved_stack(Bytes code, size_t offset);

// What the operands of the fragment process_main give away.
struct SchedulerLoopFacts {
  uint32_t stack_top_offset = 0;  // Process::stop
  uint32_t pc_offset = 0;         // Process::i
  uint32_t state_offset = 0;      // Process::state
  Address active_code_index = 0;
  Address erts_schedule = 0;       // Either this,
  Address erts_schedule_slot = 0;  // or where it is stored.
};
std::optional<SchedulerLoopFacts> read_scheduler_loop(Bytes code, Address start);

// Likewise for call_light_bif_shared, which keeps the BIF's export entry above the C stack.
struct LightBifFacts {
  int64_t export_above_c_stack = 0;
  int64_t mfa_offset = 0;  // Export::info.mfa
};
std::optional<LightBifFacts> read_light_bif(Bytes code);

}  // namespace hotline::beam
