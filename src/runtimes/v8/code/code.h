#pragma once

#include "runtimes/v8/code/maglev.h"
#include "runtimes/v8/source/functions.h"
#include "runtimes/v8/vm/builtins.h"

namespace hotline::v8 {

// Machine code that V8 has generated, or a function's bytecode, with all that naming it takes.
struct Code {
  enum class Kind : uint8_t {
    bytecode,
    baseline,
    maglev,
    turbofan,
    regexp,
    interpreter,  // A copy of the interpreter's entry, as --interpreted-frames-native-stack makes.
    stub,
  };
  // Its object's first words, which point to its tables. Another object at the address has others.
  using Head = std::array<uint64_t, 5>;

  struct Inlining {
    Position call;
    uint32_t literal = 0;
  };

  bool contains(Address address) const { return address - start < size; }
  // Innermost first. `offset` is that of a return address, or else of what is about to run.
  SiteFrames frames_at(uint32_t offset, bool is_return_address) const;

  Kind kind{};
  Address object = 0;
  Head head{};
  Address start = 0;
  uint32_t size = 0;
  std::shared_ptr<Function> function;  // Null for the last three kinds.
  Positions positions;                 // Unless they are the function's, for its bytecode.
  uint32_t prologue_size = 0;          // Of baseline code, which has no frame until then.

  // Of optimised code.
  // Deoptimisation makes each call return to an exit at the code's end. These are where those calls did
  // return.
  uint32_t first_exit = 0;
  std::vector<int32_t> exit_origins;
  std::vector<Inlining> inlinings;
  std::vector<std::shared_ptr<Function>> inlined;  // By literal.
  std::optional<MaglevCalls> calls;
};

// All here throws BadStructure. `closure` is the JSFunction of the sampled frame, or 0. It is often young,
// and so may have been moved and overwritten since.
class CodeReader {
 public:
  CodeReader(Heap& heap, Builtins& builtins, Functions& functions)
      : heap_(heap), builtins_(builtins), functions_(functions) {}

  // The object whose instructions hold `address`; 0 if there is none.
  Address find_instructions(Address address);
  Code read_instructions(Address object, Address closure);
  Code read_bytecode(Address object, Address closure);

 private:
  Address code_of(Address stream);
  std::shared_ptr<Function> owner_of(Address bytecode, Address closure);
  void read_baseline(Code& code, Address object, Address closure);
  void read_optimised(Code& code, Address object, Address closure);
  void read_exits(Code& code, std::span<const uint64_t> data);

  Heap& heap_;
  Builtins& builtins_;
  Functions& functions_;
  uint64_t stream_map_ = 0;  // Once it has been seen.
};

}  // namespace hotline::v8
