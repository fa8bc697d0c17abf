#pragma once

#include "runtimes/php/globals.h"
#include "runtimes/php/opcache.h"

namespace hotline::php {

// Which functions stay where they are until a sample is read. A sample must carry the names of all others.
enum class Lasting {
  nothing,          // A server frees every function at the end of its request,
  opcache,          // except those that opcache holds.
  named_functions,  // In the one thread of a command line, all but closures, files and evaluated code.
};

// One process's PHP.
struct Vm {
  enum class Sapi { unknown, command_line, fastcgi, other_server };

  const Binary& binary;
  uint64_t bias = 0;
  Variables variables;
  Sapi sapi = Sapi::unknown;
  bool has_threads = false;  // Their functions end with them.
  std::optional<Opcache> opcache;
  Range jit_code;
  GlobalsFinder globals{binary, bias, variables};

  const Layout& layout() const { return binary.layout; }
  Lasting lasting() const {
    return sapi == Sapi::command_line && !has_threads ? Lasting::named_functions
           : opcache                                  ? Lasting::opcache
                                                      : Lasting::nothing;
  }
  bool in_opcache(Address address) const { return opcache && opcache->memory.contains(address); }
};

}  // namespace hotline::php
