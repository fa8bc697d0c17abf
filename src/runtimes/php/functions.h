#pragma once

#include <absl/container/flat_hash_map.h>

#include "runtimes/php/handlers.h"
#include "runtimes/php/opcodes/opcodes.h"
#include "unwind/walk.h"

namespace hotline::php {

// A function apart from any process or request. Its oplines' handlers are ELF addresses.
struct Function {
  std::shared_ptr<const SiteFunction> named;
  std::vector<Opline> oplines;  // Empty until they could be read.
  uint32_t times_wanted = 0;    // While they are empty, or due to be listed.
  uint32_t times_sampled = 0;   // Until they are listed.
  bool is_listed = false;

  // By what each shows: the index, line, opcode and handler of an opline, or no opline and a kind.
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, Site> sites;
};

// A function where one process has it.
struct PlacedFunction {
  enum class Role {
    user,
    builtin,
    nameless_builtin,  // At the bottom of a fiber's stack.
    trampoline,        // On the way to __call, which takes the frame over.
  };

  Role role{};
  std::shared_ptr<Function> function;  // For the first two roles.
  Range oplines;
  bool lasting = false;

  std::optional<uint32_t> index_of(Address opline) const {
    const bool valid = oplines.contains(opline) && (opline - oplines.start) % sizeof(Opline) == 0;
    return valid ? std::optional<uint32_t>((opline - oplines.start) / sizeof(Opline)) : std::nullopt;
  }
};

// What tells one function from another, wherever it lies.
struct Identity {
  std::string_view class_name;
  std::string_view name;
  std::string_view file;  // Empty for a built-in function.
  uint32_t start_line = 0;
  uint32_t end_line = 0;
  uint32_t opline_count = 0;
  uint64_t edition = 0;  // Tells compilations of an edited file apart, where something can.
};

// The functions of all the processes that run one binary, so that a new worker or request starts warm.
class Functions {
 public:
  explicit Functions(const Handlers& handlers) : handlers_(handlers) {}

  const std::shared_ptr<Function>& find(const Identity& identity);
  // Listing is most of what a new function costs, and a large program has thousands that are hardly ever
  // sampled. So past the first ones, a function is listed once it has been in a few samples.
  bool is_due_to_be_listed(const Function& function) const;
  // Replaces what was known of its instructions, and lists them if that is due; `oplines` may be empty.
  void set_body(Function& function, std::vector<Opline> oplines, const OperandContext& operands);

  const Site& site(Function& function, FrameKind kind);
  const Site& site(Function& function, uint32_t index, const Opline& opline);
  // For a caller that keeps it.
  SiteFrame new_site(const Function& function, uint32_t index, const Opline& opline);

  // Keeps memory flat by forgetting everything once it is much. Call between samples. Whoever holds on
  // to functions lets go when epoch() changes.
  void trim();
  uint64_t epoch() const { return epoch_; }
  // So much was learned from one sample that the target's memory cannot be sound.
  bool overfull() const;

 private:
  std::string handler_name(const Opline& opline) const;

  const Handlers& handlers_;
  absl::flat_hash_map<std::string, std::shared_ptr<Function>> by_identity_;
  std::string key_;
  size_t bytes_ = 0;  // An estimate.
  size_t listed_oplines_ = 0;
  uint64_t epoch_ = 0;
};

}  // namespace hotline::php
