#pragma once

#include "runtimes/python/binary.h"
#include "runtimes/python/functions.h"
#include "unwind/runtime.h"

namespace hotline::python {

// What the processes of one binary share.
struct Shared {
  explicit Shared(const ElfFile& elf) : binary(elf) {}

  const Binary binary;
  Functions functions{binary.opcodes, binary.layout.minor()};
};

std::unique_ptr<RuntimeProcess> make_process(RuntimeHost& host, const Mapping& mapping,
                                             std::shared_ptr<Shared> shared);

}  // namespace hotline::python
