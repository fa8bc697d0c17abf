#pragma once

#include <array>

#include "runtimes/php/layout.h"
#include "unwind/runtime.h"

namespace hotline::php {

// Opcache's shared memory. What lies there stays put until opcache restarts.
struct Opcache {
  // How often it has restarted, for each of three reasons. They rise before anything is overwritten.
  using Counters = std::array<uint64_t, 3>;

  std::optional<uint64_t> restarts(const Memory& from) const;

  Range memory;
  Range jit_code;
  Address restart_counters = 0;
  uint64_t inode = 0;  // The same in all the workers that share it.
};

std::optional<Opcache> find_opcache(const RuntimeHost& host, const Layout& layout);

}  // namespace hotline::php
