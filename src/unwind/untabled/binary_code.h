#pragma once

#include <absl/container/node_hash_map.h>

#include "unwind/code/frame_sizes.h"
#include "unwind/code/path.h"
#include "unwind/untabled/function_bounds.h"
#include "unwind/untabled/way_out.h"

namespace hotline {

// What one binary's instructions say where its unwind tables say nothing. Each answer is worked out once.
// `pc` is about to be executed if `interrupted`, and is otherwise a return address.
class BinaryCode {
 public:
  explicit BinaryCode(std::shared_ptr<const ElfFile> elf);

  // By following the code to its return. This knows every saved register, and needs no symbol.
  const WayOut& way_ahead(ElfAddress pc, bool interrupted);
  // By the size of the frame since the function's entry, for code that never returns.
  const WayOut& way_from_entry(ElfAddress pc, bool interrupted);
  // How far the frame pointer is above the stack pointer in a function that has unwind tables. Nothing if
  // that depends on the run, as with alloca.
  std::optional<uint64_t> frame_pointer_distance(ElfAddress address);
  bool is_return_address(ElfAddress address);

 private:
  using Ways = absl::node_hash_map<std::pair<ElfAddress, bool>, WayOut>;

  const ElfSegment* segment_of(ElfAddress address) const;
  std::optional<MachineInstruction> call_before(ElfAddress address) const;
  Path find_path(Address from, std::initializer_list<Path::End> ends, int depth);
  bool may_return(Address callee, int depth);
  bool is_in_start(ElfAddress pc) const;
  bool is_lazy_binding(Address jump) const;
  WayOut look_ahead(ElfAddress pc, bool interrupted);
  const FrameSizes* sizes_of(const ElfSymbol& function, bool looks_into_callees);
  WayOut measure_from_entry(ElfAddress pc, bool interrupted);

  std::shared_ptr<const ElfFile> elf_;
  std::map<ElfAddress, PathFinder> finders_;  // By segment.
  std::optional<FunctionBounds> bounds_;
  absl::flat_hash_map<Address, bool> returning_;  // By callee.
  bool has_read_plt_ = false;
  absl::flat_hash_map<ElfAddress, bool> return_addresses_;
  absl::node_hash_map<ElfAddress, FrameSizes> sizes_;  // By entry.
  Ways ahead_;
  Ways from_entry_;
};

}  // namespace hotline
