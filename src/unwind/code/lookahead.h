#pragma once

#include <absl/container/inlined_vector.h>

#include "unwind/code/instruction.h"
#include "unwind/snapshot_memory.h"

namespace hotline {

// A thread's registers and stack as they would be at the end of a Path.
class Lookahead {
 public:
  Lookahead(const Registers& registers, const SnapshotMemory& stack, std::span<const Effect> effects);

  const Registers& registers() const { return registers_; }
  // The word at `offset` from where a register points.
  std::optional<uint64_t> word(Register base, int64_t offset) const;
  // Where a return instruction would lead now.
  std::optional<Address> return_address() const;

 private:
  void apply(const Effect& effect);
  void add(Register to, Register from, int64_t number);
  void store(int64_t offset, std::optional<uint64_t> value);
  void pop(Register to);

  Registers registers_;
  const SnapshotMemory& stack_;
  absl::InlinedVector<std::pair<Address, std::optional<uint64_t>>, 16> stores_;
};

}  // namespace hotline
