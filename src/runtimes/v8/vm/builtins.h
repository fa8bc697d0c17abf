#pragma once

#include "runtimes/v8/vm/layout.h"
#include "unwind/walk.h"

// V8's built-ins and bytecode handlers are one blob of code in the binary, without unwind entries. A process
// may also run them from a second mapping of the file, or from a copy. Nothing here needs a symbol, since
// distributions strip those.

namespace hotline::v8 {

struct Builtin {
  enum class Role : uint8_t {
    helper,
    function,     // JavaScript can call it, so its frame looks like that of JavaScript.
    handler,      // Of one bytecode.
    interpreter,  // It works in the frame of an interpreted or a baseline function.
    barrier,      // Code without a frame may call it.

  };

  uint32_t offset = 0;
  Role role{};
  bool is_hidden = true;
  Site site;
};

// "Array.sort" for "ArrayPrototypeSort". Empty for what a programmer does not call by a name.
std::string javascript_name(std::string_view builtin);

// What holds for one binary. Offsets are into the blob.
class Builtins {
 public:
  // Throws if the binary has no blob.
  Builtins(std::shared_ptr<const ElfFile> elf, std::shared_ptr<const Layout> layout);

  const Layout& layout() const { return *layout_; }
  Bytes code() const { return code_; }
  ElfAddress start() const { return start_; }
  // The offset that `mapping` starts with, if it is a copy of the blob.
  std::optional<uint32_t> offset_of_copy(const Memory& memory, const Mapping& mapping) const;

  // Each isolate has a table of their addresses. `offset_of` tells which addresses are in the blob.
  using OffsetOf = std::function<std::optional<uint32_t>(Address)>;
  void learn(const LiveMemory& memory, uint64_t bias, Address isolate, const OffsetOf& offset_of);
  bool is_learned() const { return !all_.empty(); }
  const Builtin* at(uint32_t offset) const;

  // Of a bytecode and its operands, with any prefix.
  size_t bytecode_size(Bytes bytecode);

 private:
  std::shared_ptr<const ElfFile> elf_;
  std::shared_ptr<const Layout> layout_;
  ElfAddress start_{};
  Bytes code_;
  std::vector<uint32_t> offsets_;  // Rising, like `all_`.
  std::vector<Builtin> all_;
  std::optional<Bytes> bytecode_sizes_;  // A row for each width of operands.
};

}  // namespace hotline::v8
