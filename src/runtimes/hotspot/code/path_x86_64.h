#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <functional>

#include "runtimes/hotspot/code/instruction_x86_64.h"
#include "unwind/snapshot_memory.h"

// Generated code has no unwind tables, and a sample can land anywhere in it: in a prologue, between a
// push and its pop, in an adapter that has the return address in a register. But from any address the
// code itself leads on to a place where the stack's shape is known, such as a call or a return. We find
// the shortest way there once, and replay what it does to the stack on each sample's registers.

namespace hotline::hotspot {

struct Path {
  // Where no goal can be reached, the latest in this list wins.
  enum class End : uint8_t {
    none,
    jump_out,       // To another blob.
    memory_jump,    // In the interpreter: to the next bytecode, or into a method.
    register_jump,  // Through `jump_register`.
    returns,        // At a `ret`.
    leaves_frame,   // At a `leave`.
    call_site,      // After a call for which the frame is whole.
  };

  End end = End::none;
  Register jump_register{};
  std::vector<Effect> effects;

  // Whether it pops the return address, and then jumps somewhere else.
  bool drops_return_address() const;
};

// The ways out of one stretch of code.
class PathFinder {
 public:
  struct Goals {
    std::initializer_list<Path::End> ends;
    std::function<bool(Address)> is_call_site;  // Given a return address; may be empty.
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

// A thread's registers and stack as they would be at the end of a path.
class Replay {
 public:
  Replay(const Registers& registers, const SnapshotMemory& stack, std::span<const Effect> effects);

  const Registers& registers() const { return registers_; }
  // The word at `offset` from where a register points.
  std::optional<uint64_t> word(Register base, int64_t offset) const;

 private:
  void apply(const Effect& effect);
  void add(Register to, Register from, int64_t number);
  void store(int64_t offset, std::optional<uint64_t> value);
  void pop(Register to);

  Registers registers_;
  const SnapshotMemory& stack_;
  absl::InlinedVector<std::pair<Address, std::optional<uint64_t>>, 16> stores_;
};

}  // namespace hotline::hotspot
