#pragma once

#include <functional>

#include "unwind/code/instruction.h"

namespace hotline {

// How many bytes a routine has put on the stack, at each of its instructions.
class FrameSizes {
 public:
  // How a VM's generated code differs from a compiler's. It moves the stack pointer to another stack and
  // back, which changes no size; and its indirect jumps are tail calls, or go through tables in the block.
  struct VmRules {
    Register tail_call_index{};  // A jump with any other index is through a table.
    size_t functions_end = 0;    // A jump out of the routine to a lower offset is a tail call.
    // Such a function never frees its slots, so paths of different sizes may meet. Between setting
    // up and leaving its frame it has no size here.
    bool has_frame_pointer = false;
  };

  struct Routine {
    Bytes block;
    Address block_start = 0;
    size_t entry = 0;  // Offsets in `block`.
    size_t end = 0;
    std::optional<VmRules> vm;
    std::function<bool(Address)> never_returns;  // Given a callee; may be empty.
  };

  // From `offset` on, a register's value or its target lies `size` bytes below where the frame began.
  struct Slot {
    Register name{};
    uint32_t offset = 0;
    int32_t size = 0;
  };

  struct Prologue {
    std::vector<Slot> saved;  // The callee-saved registers that it pushes.
    std::optional<Slot> frame_pointer;
    // It clears the frame pointer without having saved it, which marks a thread's outermost frame.
    bool starts_thread = false;
  };

  explicit FrameSizes(const Routine& routine);

  // Before the instruction that covers `offset` of the block; zero before the entry. Negative once the
  // return address is gone.
  std::optional<int32_t> at(size_t offset) const;
  // Whether some sizes depend on the run, as with alloca. Then a compiler's code has none to rely on.
  bool varies() const { return varies_; }
  const Prologue& prologue() const { return prologue_; }

 private:
  struct Stretch {
    uint32_t offset;
    std::optional<int32_t> size;
  };

  std::vector<Stretch> stretches_;
  Prologue prologue_;
  bool varies_ = false;
};

}  // namespace hotline
