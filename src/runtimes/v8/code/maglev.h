#pragma once

#include "runtimes/v8/vm/heap.h"

// Maglev's position tables are empty in Node 24, and in 25 and 26 name the wrong call for a tenth of callers.
// But for each call V8 must be able to rebuild the interpreter's frames, and what it keeps for that is exact.

namespace hotline::v8 {

class MaglevCalls {
 public:
  struct Frame {
    int32_t bytecode_offset = 0;
    uint32_t literal = 0;  // The index of its function among the code's literals.
    bool operator==(const Frame&) const = default;
  };

  // These throw BadStructure. The table of safepoints follows the instructions.
  MaglevCalls(Heap& heap, Address instructions_end, std::span<const uint64_t> deoptimization_data);
  // Outermost first. Empty for a call that runs no JavaScript, such as an allocation.
  std::vector<Frame> frames_at(uint32_t return_offset) const;

 private:
  struct Call {
    uint32_t return_offset;
    uint32_t trampoline_offset;  // Where it returns to once the code is deoptimised.
    uint32_t translation;
  };

  std::vector<Call> calls_;
  std::vector<uint8_t> translations_;
};

// The interpreter's frames in the translation at `start`, as src/deoptimizer/frame-translation-builder.cc of
// V8 13.6 to 14.6 writes it.
std::vector<MaglevCalls::Frame> decode_translation(Bytes translations, size_t start);

}  // namespace hotline::v8
