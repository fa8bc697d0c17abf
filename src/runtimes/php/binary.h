#pragma once

#include "runtimes/php/handlers.h"
#include "runtimes/php/memory/allocator.h"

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

  [[noreturn]] void refuse(std::string_view why) const;
  std::string unknown_handlers_message() const;
  bool is_thread_safe() const { return thread_key != 0; }

  std::string name;  // Such as "PHP 8.2.37 at /usr/bin/php".
  const Layout& layout;
  uint64_t thread_key;  // The variable that holds it, in a thread-safe build; else 0.
  // The hybrid VM keeps its frame and opline in registers. The call VM calls each handler, and has them in
  // memory.
  bool is_hybrid;
  Handlers handlers;
  std::vector<Activity> activities;
  std::optional<Allocator> allocator;
};

}  // namespace hotline::php
