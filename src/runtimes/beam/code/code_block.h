#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "runtimes/beam/code/x86_64.h"
#include "unwind/code/frame_sizes.h"
#include "unwind/walk.h"

namespace hotline::beam {

// What a stretch of generated code means for a walk.
enum class Role : uint8_t {
  function,
  glue,  // A shared fragment of no special kind, or a module's header or footer.
  scheduler_loop,
  process_exit,
  raises,  // What it was given as a return address may be any address in a function.
  collects_garbage,
  calls_light_bif,
  calls_heavy_bif,
  calls_nif,
};

struct Routine {
  uint32_t start = 0;  // Offsets in the block.
  uint32_t entry = 0;  // After a function's record and prologue, which hold data.
  uint32_t end = 0;
  Role role = Role::glue;
  // A function's module and name, in the atom table. Other routines are named by `label`.
  const std::string* module = nullptr;
  const std::string* name = nullptr;
  uint8_t arity = 0;
  std::string label;
};

// From `offset` to the next mark. Line 0 means none.
struct LineMark {
  uint32_t offset = 0;
  uint32_t line : 24 = 0;
  uint32_t file : 8 = 0;
};

// A copy of one module's code, or of the VM's shared code, so it outlives a purge.
class CodeBlock {
 public:
  struct Parts {
    Address start = 0;
    std::vector<uint8_t> bytes;
    std::vector<Routine> routines;  // In order, without overlaps, within `bytes`.
    std::vector<LineMark> lines;    // In order.
    std::vector<std::string> files;
    std::string origin;
    bool has_frame_pointers = false;
  };

  // A word that was found on a stack.
  struct Caller {
    const Site* site = nullptr;  // Null unless the word follows a call.
    bool is_function = false;
  };

  explicit CodeBlock(Parts parts) : parts_(std::move(parts)) {}

  const Parts& parts() const { return parts_; }
  bool contains(Address address) const { return address - parts_.start < parts_.bytes.size(); }
  const Routine* routine_at(Address address) const;
  Bytes bytes_of(const Routine& routine) const;
  std::string name_of(const Routine& routine) const;

  // `address` lies in `routine`. A call of an Erlang function `is_marked` with its line.
  const Site& site(const Routine& routine, Address address, bool is_marked = false);
  std::optional<uint32_t> frame_size(const Routine& routine, Address address);

  Caller caller(Address return_address);
  SavedStack saved_stack(Address pc);

 private:
  // What is worked out for a routine once it has been sampled.
  struct Details {
    std::shared_ptr<const SiteFunction> function;
    std::optional<FrameSizes> frame_sizes;
  };

  std::span<const LineMark> lines_of(const Routine& routine) const;
  LineMark mark_at(const Routine& routine, uint32_t offset, bool is_marked);
  const std::shared_ptr<const SiteFunction>& function_of(const Routine& routine);

  Parts parts_;
  absl::flat_hash_map<const Routine*, Details> details_;
  absl::node_hash_map<std::tuple<const Routine*, uint32_t, uint32_t>, Site> sites_;  // By file and line.
  absl::flat_hash_map<uint32_t, uint32_t> reach_of_marks_;  // From one offset to another.
  absl::flat_hash_map<Address, Caller> callers_;
  absl::flat_hash_map<Address, SavedStack> saved_stacks_;
};

}  // namespace hotline::beam
