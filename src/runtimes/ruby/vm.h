#pragma once

#include <map>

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
  // The first of the living processes that have it at each address. The others have forked from that one.
  std::map<uint64_t, const Target*> elders;
};

// A process's memory, or once that is gone its elder's: a worker may end before its samples are read.
class KinMemory final : public Memory {
 public:
  KinMemory(const Memory& own, const Shared& shared, uint64_t bias)
      : own_(own), shared_(shared), bias_(bias) {}

  bool read_into(Address address, std::span<uint8_t> out) const override {
    if (own_.read_into(address, out)) return true;
    const auto elder = shared_.elders.find(bias_);
    return elder != shared_.elders.end() && !own_.read<uint8_t>(bias_ + shared_.binary.version_address) &&
           elder->second->memory.read_into(address, out);
  }

 private:
  const Memory& own_;
  const Shared& shared_;
  uint64_t bias_;
};

// One running Ruby.
struct Vm {
  // Nothing if it has not started. Throws BadStructure if it is not as its layout says, which is so for a
  // moment while it starts.
  static std::optional<Vm> find(const Target& target, const Mapping& mapping, Shared& shared);

  const Layout& layout() const { return binary.layout; }

  const Binary& binary;
  const Interpreter& interpreter;
  uint64_t bias;
  Heap heap;
  Address symbols;
  kit::ThreadLocal context;
  Address zjit_entry;  // A variable that is set while ZJIT is on; 0 if there is none.
};

}  // namespace hotline::ruby
