#pragma once

#include "runtimes/php/binary.h"
#include "runtimes/php/late_reader.h"
#include "unwind/runtime.h"

namespace hotline::php {

// What the processes that run one binary share.
struct Shared {
  explicit Shared(const ElfFile& elf) : binary(elf) {}

  const Binary binary;
  Functions functions{binary.handlers};
  std::map<uint64_t, std::weak_ptr<LastingCode>> opcaches;  // By inode.
};

std::unique_ptr<RuntimeProcess> make_process(RuntimeHost& host, const Mapping& mapping,
                                             std::shared_ptr<Shared> shared);

}  // namespace hotline::php
