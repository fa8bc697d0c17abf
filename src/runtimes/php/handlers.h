#pragma once

#include <absl/container/flat_hash_map.h>

#include "binary/elf_file.h"
#include "profile/site.h"
#include "runtimes/php/layout.h"

namespace hotline::php {

// The VM's instruction handlers, found without symbols. In the hybrid VM each has a label in execute_ex,
// which oplines point to, and a function, which that label calls unless it was inlined there. In the call VM
// the function is the label. Addresses are ELF addresses.
class Handlers {
 public:
  struct Handler {
    std::string_view name;  // Such as "ZEND_ADD_SPEC_CV_CONST".
    Range label;            // Up to the next label, so it may hold code that the compiler moved there.
    Range function;
  };

  // Finds none if the binary's tables are not those of a known release of `version`.
  Handlers(const ElfFile& elf, uint32_t version, Range execute_ex, bool has_labels);

  bool empty() const { return handlers_.empty(); }
  const Handler* at_label(uint64_t label) const;
  const Handler* function_around(uint64_t address) const;
  // Whether `address` is in execute_ex, or in the cold part that the compiler split from it.
  bool in_interpreter(uint64_t address) const { return hot_.contains(address) || cold_.contains(address); }
  // An address in execute_ex at which its frame is complete; 0 if no labels were found.
  uint64_t interpreter_body() const { return interpreter_body_; }

  // Sorted, and moved by `bias`.
  std::vector<CodeRange> code_map(uint64_t bias) const;

 private:
  Range hot_;
  Range cold_;
  uint64_t interpreter_body_ = 0;
  std::vector<Handler> handlers_;  // By the address of their function.
  absl::flat_hash_map<uint64_t, uint32_t> by_label_;
};

}  // namespace hotline::php
