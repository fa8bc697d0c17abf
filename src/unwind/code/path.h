#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>

#include "process/memory.h"
#include "unwind/code/instruction.h"

// A sample can land anywhere: in a prologue, between a push and its pop, in an adapter that has the return
// address in a register. But from any address the code itself leads on to a place where the stack's shape is
// known, such as a call or a return. We find the shortest way there once, and a Lookahead does to each
// sample's registers what that way does.

namespace hotline {

struct Path {
  // Where no goal can be reached, the latest in this list wins.
  enum class End : uint8_t {
    none,
    jump_out,       // To other code.
    slot_jump,      // Through a pointer at a fixed place, as in a PLT.
    memory_jump,    // Through a table or an object.
    register_jump,  // Through `jump_register`.
    returns,        // At a return instruction.
    makes_frame,    // Where the frame pointer is about to be set.
    leaves_frame,   // Where the stack is about to be cut back to the frame pointer.
    call_site,      // After a call for which the frame is whole.
  };

  struct Call {
    Address callee = 0;        // 0 unless the call is direct.
    size_t effects_after = 0;  // How many of `effects` come after it.
  };

  End end = End::none;
  Register jump_register{};
  bool gave_up = false;  // A goal may lie beyond what was searched.
  Address last = 0;      // The instruction at its end, which has no part in `effects`.
  std::vector<Effect> effects;
  std::vector<Call> calls;  // The last first. It is a way only if these return.

  // Whether it pops the return address, and then jumps somewhere else.
  bool drops_return_address() const;
};

// The ways out of one stretch of code.
class PathFinder {
 public:
  // Either function may be empty.
  struct Goals {
    std::initializer_list<Path::End> ends;
    std::function<bool(Address)> is_call_site;   // Given a return address.
    std::function<bool(Address)> never_returns;  // Given a callee.
  };

  PathFinder(Address start, Address end) : start_(start), end_(end) {}

  Path find(const Memory& code, Address from, const Goals& goals);
  // Where the first unconditional jump in [from, to) leads, unless it is the last instruction there.
  std::optional<Address> first_jump(const Memory& code, Address from, Address to);

 private:
  MachineInstruction instruction_at(const Memory& code, Address address);

  Address start_;
  Address end_;
  absl::flat_hash_map<uint32_t, MachineInstruction> decoded_;
};

}  // namespace hotline
