#pragma once

#include "runtimes/kit/thread_local.h"
#include "runtimes/ruby/functions.h"
#include "runtimes/ruby/heap.h"
#include "runtimes/ruby/interpreter.h"

namespace hotline::ruby {

// What all the processes of one binary share.
struct Shared {
  explicit Shared(const ElfFile& elf) : binary(elf) {}

  // What the first process to start has shown. Until then, the layout is only a claim.
  struct Proven {
    Interpreter interpreter;
    Address symbols = 0;         // In the file.
    int64_t context_offset = 0;  // Of ruby_current_ec, in its thread-local storage.
  };

  const Binary binary;
  std::optional<Proven> proven;
  Functions functions;
};

// One running Ruby.
struct Vm {
  // Nothing if it has not started. Throws BadStructure if it is not as its layout says, which is so for a
  // moment while it starts.
  static std::optional<Vm> find(const Target& target, const Mapping& mapping, Shared& shared);

  const Layout& layout() const { return binary.layout; }
  // One of a thread's fields that later versions keep in its native thread.
  template <typename T>
  T native_field(const kit::VmMemory& memory, Address thread, FieldOf<T> field) const {
    const FieldOf<Address> native = layout().thread.native;
    return memory.get(native.offset == 0 ? thread : memory.get(thread, native), field);
  }

  const Binary& binary;
  const Interpreter& interpreter;
  uint64_t bias;
  Heap heap;
  Address symbols;
  kit::ThreadLocal context;
  Address zjit_entry;  // A variable that is set while ZJIT is on; 0 if there is none.
};

}  // namespace hotline::ruby
