#pragma once

#include "runtimes/php/handlers.h"

namespace hotline::php {

// What holds for one PHP program, or for Apache's module. Addresses are ELF addresses.
struct Binary {
  // A function of PHP's own that deserves a frame in the default report.
  struct Activity {
    Range code;
    std::string_view name;
  };

  static bool is_php(const ElfFile& elf);
  // Throws, saying what it is, if this PHP is not supported.
  explicit Binary(const ElfFile& elf);

  std::string unknown_handlers_message(const std::string& path) const;

  std::string release;  // Such as "8.2.37".
  const Layout& layout;
  Handlers handlers;
  uint64_t executor_globals;
  uint64_t sapi_globals;
  uint64_t sapi_module;
  uint64_t frameless_functions;  // These two are 0 before 8.4.
  uint64_t frameless_handlers;
  std::vector<Activity> activities;
};

}  // namespace hotline::php
