#pragma once

#include "runtimes/php/binary.h"
#include "runtimes/php/opcache.h"

namespace hotline::php {

// One process's PHP. How long a function lasts decides what a sample must copy of it:
//
//   command line   named functions last as long as the process; closures, files and eval do not
//   any server     only what opcache holds outlasts a request
struct Vm {
  enum class Sapi { unknown, command_line, fastcgi, other_server };

  const Binary& binary;
  uint64_t bias = 0;
  Sapi sapi = Sapi::unknown;
  std::optional<Opcache> opcache;

  const Layout& layout() const { return binary.layout; }
  Address executor_global(uint32_t offset) const { return bias + binary.executor_globals + offset; }
  Address sapi_global(uint32_t offset) const { return bias + binary.sapi_globals + offset; }
  bool serves_from_opcache() const { return opcache && sapi != Sapi::command_line; }
  bool in_opcache(Address address) const { return opcache && opcache->memory.contains(address); }
};

}  // namespace hotline::php
